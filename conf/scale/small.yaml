name: small
index: 1
downloads: true
