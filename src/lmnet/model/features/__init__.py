"""From the user's columns to what the validities and the local models see."""
