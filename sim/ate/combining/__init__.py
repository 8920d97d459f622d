"""From the base estimates to a weight and an interval: rules, their exact risk, and calibration."""
