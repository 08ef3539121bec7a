"""What is true of a routine whoever logs it: its parameters, precision, operands and FLOPs."""
