"""What a results folder keeps so that its run can be opened again, without any of the study's code."""
