"""Try-on, as the suite sees it."""

from wearlab.io.tasks import Score, Task

KINDS = {
    "tryon.gc_vton": "gc_vton.networks:GCWarper",
    "tryon.global_net": "gc_vton.networks:GlobalNet",
    "tryon.fs_vton": "baselines.fs_vton:StyleWarper",
    "tryon.generator": "gc_vton.generator:Generator",
    "tryon.painter": "best.painter:Painter",
    "tryon.painting": "best.module:Painting",
    "tryon.layer_scores": "scoring.runs:LayerScoring",
    "tryon.annotator": "annotator.network:Annotator",
    "tryon.warping": "gc_vton.module:Warping",
    "tryon.generation": "gc_vton.module:Generation",
    "tryon.annotation": "annotator.module:Annotation",
    "tryon.viton": "data.dresscode:EitherFolder",
    "tryon.dresscode": "data.dresscode:DressCodeFolder",
    "tryon.data": "data.module:TryOnData",
    "tryon.annotation_data": "annotator.data:AnnotationData",
    "tryon.warp_scores": "scoring.runs:WarpScoring",
    "tryon.image_scores": "scoring.runs:TryOnScoring",
    "tryon.label_scores": "scoring.annotator:LabelScoring",
}
SCORES = {
    "ssim": Score("SSIM", digits=4),
    "psnr": Score("PSNR", digits=2),
    "lpips": Score("LPIPS", digits=4, lower=True),
    "fid": Score("FID", digits=2, lower=True),
    "kid": Score("KID ×1000", digits=2, lower=True),
    "mask_iou": Score("Mask IoU"),
    "fold_over": Score("Fold-overs", digits=4, lower=True),
    "stretch": Score("Stretch", lower=True),
    "flow_error": Score("Flow error", digits=2, lower=True),
    "flow_error_tucked": Score("Flow error, tucked", digits=2, lower=True),
    "flow_error_untucked": Score("Flow error, untucked", digits=2, lower=True),
    "flow_error_occluded": Score("Flow error, occluded", digits=2, lower=True),
    "worn_iou": Score("Worn garment IoU"),
    "flat_iou": Score("Flat garment IoU"),
    "part_accuracy": Score("Part accuracy"),
    "joints_right": Score("Joints right"),
}
HEADLINES = {
    "tryon.warp_scores": ("mask_iou", "fold_over", "stretch"),
    "tryon.image_scores": ("lpips", "ssim", "psnr", "fid"),
    "tryon.layer_scores": ("lpips", "ssim", "mask_iou", "fid"),
    "tryon.label_scores": ("worn_iou", "flat_iou", "joints_right"),
}
DASHBOARD = {
    "Warping (Eq. 11)": [
        "train/l1",
        "train/perceptual",
        "train/mask",
        "train/global_mask",
        "train/visibility",
        "train/consistency",
    ],
    "NIPR (Eq. 8)": ["train/second_order", "train/preserve"],
    "Generator (Eq. 12)": ["train/adversarial", "train/critic_adversarial"],
    "Validation": ["val/loss", "val/ssim", "val/mask_iou"],
    "Test scores": ["test/ssim", "test/lpips", "test/fid", "test/mask_iou", "test/fold_over", "test/stretch"],
}

TASK = Task(
    name="tryon",
    package="wearlab.tryon",
    kinds=KINDS,
    data_sets={"viton_hd": "tryon.viton", "dresscode": "tryon.dresscode"},
    scores=SCORES,
    headlines=HEADLINES,
    scored_like="tryon/generator",
    dashboard=DASHBOARD,
    demo_rows=("person", "other_garment", "unpaired"),
    demo_photos="photos.examples:examples",
    pipeline="photos.pipeline:TryOn",
    parts=("warper", "generator", "annotator"),
    helpers={"annotator": "tryon/annotator"},
    interface="photos.interface:interface",
    inspection="gc_vton.inspection:inspect",
    photo_scoring="scoring.photos:score_photos",
    plain_photos="photos.annotation:labelled",
)
