# What the eyeglass tables share. Scores on synthetic and on real glasses are always separate columns.
task: glasses
baseline: Copy the input
metrics:
  - pixel_accuracy
  - mean_accuracy
  - mean_iu
  - weighted_iu
  - pixel_accuracy_glasses
  - mean_accuracy_glasses
  - mean_iu_glasses
  - weighted_iu_glasses
  - psnr_glasses
  - removal_rate_synthetic
  - removal_rate
  - damaged_rate
  - removal_rate_elsewhere
  - fd_dinov2_wearers
  - kd_dinov2_wearers
  - fd_dinov2_wearers_floor
  - kd_dinov2_wearers_floor
  - identity_similarity
  - change_outside
  - change_bare
headline: [psnr_glasses, removal_rate, damaged_rate, kd_dinov2_wearers, change_outside]
captions: {source: Input, target: Truth, real: Input}
by_group: [removal_rate]
notes:
  - The four pixel metrics are our definition (docs/protocols.md), and reward copying. Changes are in levels of 255.
figures:
  - {title: "Synthetic glasses (the paper's Figs. 5 to 8)", context: [source, target], panels: [output]}
  - {title: "Real glasses (Fig. 9)", context: [real], panels: [real_output]}
  - {title: "Pixels over 20% from the target (Fig. 10)", context: [source, target], panels: [difference]}
  - {title: CAM attention, context: [source], panels: [cam]}
  - {title: "Best and worst cases by PSNR in the glasses, three of each", kind: extremes, metric: psnr_glasses, context: [source, target], panels: [output]}
  - {title: Training losses, kind: curves}
