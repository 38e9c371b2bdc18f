# GC-VTON against other try-on systems (its Table 1)
like: tryon
rows:
  - label: VITON-HD
    experiment: tryon/viton_hd
    external: true
    ablates: GC-VTON
    published: {ssim: 0.863, lpips: 0.116, fid: 12.13}
    source: VITON-HD from OOTDiffusion's table
  - label: HR-VITON
    experiment: tryon/hr_viton
    external: true
    ablates: GC-VTON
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
  - {text: GC-VTON beats VITON-HD, order: [VITON-HD, GC-VTON], metrics: &scores [ssim, lpips, fid, kd_dinov2]}
  - {text: GC-VTON beats HR-VITON, order: [HR-VITON, GC-VTON], metrics: *scores}
  - {text: GC-VTON beats FS-VTON, order: [FS-VTON, GC-VTON], metrics: *scores}
study: {context: [person, other_garment], panel: unpaired}
