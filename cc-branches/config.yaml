format: 1

# budget: 2000          # tokens in a brief
# yellow: 50000         # the gauge's thresholds, in tokens or as a share such as 40%
# red: 100000
# restate_every: 40000  # tokens of growth after which goal and constraints are restated
# type: investigation   # the default type of conclusion
