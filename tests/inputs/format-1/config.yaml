format: 1
budget: 1500
red: 70%
