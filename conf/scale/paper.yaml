name: paper
index: 2
downloads: true
