# Temporal's dynamic configuration.

# Fairness between schools, which is exact only with one partition.
matching.enableFairness: [{value: true}]
matching.numTaskqueueReadPartitions: [{value: 1}]
matching.numTaskqueueWritePartitions: [{value: 1}]

# These shorten the pause between the steps of a contract.
system.enableActivityEagerExecution: [{value: true}]
history.transferProcessorMaxPollRPS: [{value: 2000}]
