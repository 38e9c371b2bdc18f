kind: glasses.face_data
layout: glasses.faces
size: ${sized:64,96,256}
