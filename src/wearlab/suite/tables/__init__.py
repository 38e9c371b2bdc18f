"""Tables as data: from a YAML file to runs, statistics, figures and documents."""
