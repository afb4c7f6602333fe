"""What a fitted network is: frozen arrays, and the functions that evaluate them."""
