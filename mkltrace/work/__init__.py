"""What a dense linear-algebra call computes: its FLOPs and the dimensions of its operands."""
