# GC-VTON, part by part (its Table 2)
like: tryon
rows:
  - label: Loc
    experiment: tryon/loc
    published: {ssim: 0.8729, lpips: 0.1032, fid: 8.236}
    source: GC-VTON's text
  - label: Loc + Glob
    experiment: tryon/loc_glob
    ablates: Loc
    published: {ssim: 0.8754, lpips: 0.0912, fid: 8.168}
  - {label: Loc + Glob + Occ, experiment: tryon/loc_glob_occ, ablates: Loc + Glob}
  - {label: Full, experiment: tryon/full, ablates: Loc + Glob + Occ}
claims:
  - {text: GlobalNet helps, order: [Loc, Loc + Glob], metrics: [ssim, lpips, fid]}
  - {text: Occlusion handling helps, order: [Loc + Glob, Loc + Glob + Occ], metrics: [ssim, lpips, fid]}
  - {text: NIPR helps, order: [Loc + Glob + Occ, Full], metrics: [ssim, lpips, fid]}
  - {text: NIPR lessens squeezing and stretching, order: [Loc + Glob + Occ, Full], metrics: [stretch]}
