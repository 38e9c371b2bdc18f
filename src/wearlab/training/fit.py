"""Train one run to the end of its budget, from wherever it had got to."""

import logging
import os
import signal
import warnings
from typing import Any

import torch
from lightning_fabric.plugins.environments import LightningEnvironment, SLURMEnvironment, TorchElasticEnvironment
from pytorch_lightning import Trainer
from pytorch_lightning.strategies import DDPStrategy

from wearlab.io.kinds import resolve
from wearlab.io.runs import Run
from wearlab.nn.device import has_bfloat16, pick_device
from wearlab.training import checkpoints
from wearlab.training.method import Method
from wearlab.training.mirrors import Mirror
from wearlab.training.recorder import SIGNALS, Recorder


def fit(run: Run, mirror: Mirror) -> dict[str, Any]:
    """Returns what the run's provenance should say about its training."""
    data = resolve(run.config["data"]["kind"])(run)
    for split in ("train", "val", "test"):
        data.samples(split)
    method: Method = resolve(run.config["model"]["kind"])(run)
    resumed = checkpoints.latest(run.checkpoint) or {}
    if resumed:
        method.load_state_dict(resumed["state_dict"])
        method.steps_done, method.optimizer_states = resumed["global_step"], resumed["optimizer_states"]
        mirror.replay(until=resumed["images_seen"])
    data.steps = range(method.steps_done, method.total_steps)
    recorder = Recorder(method, data, mirror, resumed)
    device = pick_device(run.config["trainer"]["accelerator"])
    processes = 1
    if data.steps:
        handlers = {number: signal.getsignal(number) for number in SIGNALS}
        try:
            trainer = _trainer(run, device, recorder)
            trainer.fit(method, datamodule=data)
            processes = trainer.world_size
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)
    precision = run.config["trainer"]["precision"]
    return {
        "seconds": round(recorder.seconds, 1),
        "images": method.total_steps * method.batch_size,
        "parameters": {
            name: sum(parameter.numel() for parameter in network.parameters())
            for name, network in (*method.nets.items(), *method.critics.items())
        },
        "device": torch.cuda.get_device_name() if device.type == "cuda" else device.type,
        "processes": processes,
        "threads": torch.get_num_threads(),
        "precision": ("bfloat16" if has_bfloat16(device.type) else "float32") if precision == "auto" else precision,
    }


def _trainer(run: Run, device: torch.device, recorder: Recorder) -> Trainer:
    for name in ("pytorch_lightning", "lightning_fabric"):
        logging.getLogger(name).setLevel(logging.ERROR)
    warnings.filterwarnings(
        "ignore", module="pytorch_lightning"
    )  # Advice on workers and loaders that we size ourselves.
    settings = run.config["trainer"]
    environment: Any = LightningEnvironment()
    devices, nodes = 1, 1
    if TorchElasticEnvironment.detect():
        environment = TorchElasticEnvironment()
        devices = int(os.environ["LOCAL_WORLD_SIZE"])
        nodes = environment.world_size() // devices
    elif settings["devices"] * settings["num_nodes"] > 1:  # Slurm started one task for each device.
        environment = SLURMEnvironment(auto_requeue=False)  # submitit requeues.
        devices, nodes = settings["devices"], settings["num_nodes"]
    return Trainer(
        accelerator=device.type,
        devices=[device.index] if device.type == "cuda" and device.index and devices == 1 else devices,
        num_nodes=nodes,
        # Each backward pass reaches the networks or the critics, never both.
        strategy=DDPStrategy(find_unused_parameters=True) if devices * nodes > 1 else "auto",
        plugins=[environment],
        callbacks=[recorder],
        max_epochs=1,
        use_distributed_sampler=False,
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
        default_root_dir=run.folder,
    )
