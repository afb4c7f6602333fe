"""Joint refinement: all gates and local models are fitted together, under learned priors."""
