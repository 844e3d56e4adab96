schedule: constant
