"""What is measured and logged after each step."""
