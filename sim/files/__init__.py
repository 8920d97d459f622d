"""Reading the tables that users bring, and writing files safely."""
