"""Talking to a running cloud, through openstacksdk's sessions."""
