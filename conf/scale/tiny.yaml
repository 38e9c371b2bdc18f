name: tiny
index: 0
downloads: false
