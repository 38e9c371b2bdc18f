# GC-VTON against other try-on systems (its Table 1)
like: tryon
rows:
  - label: VITON-HD
    published: {ssim: 0.863, lpips: 0.116, fid: 12.13}
    source: VITON-HD from OOTDiffusion's table
  - label: HR-VITON
    published: {ssim: 0.865, lpips: 0.122, fid: 13.27}
    source: HR-VITON and FS-VTON from Leffa's Table 1
  - label: FS-VTON
    experiment: tryon/fs_vton
    published: {ssim: 0.886, lpips: 0.074, fid: 9.91}
  - label: GC-VTON
    experiment: tryon/full
    ablates: FS-VTON
    published: {preference: 54.3%}
    source: the preference from GC-VTON's text
claims:
  - {text: GC-VTON beats FS-VTON, order: [FS-VTON, GC-VTON], metrics: [ssim, lpips, fid]}
  - {text: GC-VTON beats all other systems, best: GC-VTON, metrics: [ssim, lpips, fid]}
study: {context: [person, other_garment], panel: unpaired}
