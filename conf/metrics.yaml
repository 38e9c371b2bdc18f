# How tables show each score. A score that is not listed has three digits, and higher is better.
ssim: {title: SSIM, digits: 4}
psnr: {title: PSNR, digits: 2}
lpips: {title: LPIPS, digits: 4, lower: true}
fid: {title: FID, digits: 2, lower: true}
kid: {title: KID ×1000, digits: 2, lower: true}
mask_iou: {title: Mask IoU}
fold_over: {title: Fold-overs, digits: 4, lower: true}
stretch: {title: Stretch, lower: true}
flow_error: {title: Flow error, digits: 2, lower: true}
flow_error_tucked: {title: "Flow error, tucked", digits: 2, lower: true}
flow_error_untucked: {title: "Flow error, untucked", digits: 2, lower: true}
flow_error_occluded: {title: "Flow error, occluded", digits: 2, lower: true}
pixel_accuracy: {title: Synthetic pixel accuracy}
mean_accuracy: {title: Synthetic mean accuracy}
mean_iu: {title: Synthetic mean IU}
weighted_iu: {title: Synthetic weighted IU}
pixel_accuracy_glasses: {title: "Synthetic pixel accuracy, in glasses"}
mean_accuracy_glasses: {title: "Synthetic mean accuracy, in glasses"}
mean_iu_glasses: {title: "Synthetic mean IU, in glasses"}
weighted_iu_glasses: {title: "Synthetic weighted IU, in glasses"}
psnr_glasses: {title: "Synthetic PSNR, in glasses", digits: 2}
removal_rate_synthetic: {title: Synthetic removed}
removal_rate: {title: Real removed}
damaged_rate: {title: Real damaged, lower: true}
removal_rate_elsewhere: {title: "Real removed, elsewhere"}
identity_similarity: {title: Real identity similarity}
identity_distance: {title: Real identity distance, lower: true}
change_outside: {title: Real change outside, digits: 2, lower: true}
change_bare: {title: Change to bare faces, digits: 2, lower: true}
