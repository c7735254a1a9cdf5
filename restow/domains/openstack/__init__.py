"""OpenStack: Nova's servers on hypervisors, and Cinder's volumes and Manila's shares on pools."""
