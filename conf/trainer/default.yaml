# Any other argument of Lightning's Trainer can be given too, as in trainer.gradient_clip_val=1.
accelerator: auto  # cuda, then mps, then cpu.
devices: 1  # On each node.
num_nodes: 1
precision: auto  # bfloat16 where the processor has it natively; or bfloat16, float32.
compile: auto  # For runs of 20,000 steps or more on CUDA, where it can work; or true, false.
workers: auto  # Four loader processes on CUDA, none on a CPU.
checkpoint_seconds: 120
validations: ${sized:1,5,100}
validation_images: ${sized:8,32,256}
