"""Draws kernels, sizes and configs at random, and checks what tilec makes of them."""
