# metrics.csv is always written.
name: csv
