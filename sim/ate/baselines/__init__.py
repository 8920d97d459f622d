"""The other ways in which the field borrows controls, and the designs that tell them apart."""
