"""One planner for previews, simulations and execution."""
