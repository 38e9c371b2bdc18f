# One job at a time, in this process.
name: local
