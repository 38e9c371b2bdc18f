import os
from importlib.util import find_spec
from pathlib import Path

import pytest
import torch
import torchvision

from wearlab.io import weights
from wearlab.io.errors import WearlabError
from wearlab.nn.build import pretrained_state
from wearlab.nn.state_files import read_state


@pytest.mark.parametrize("trunk", ["vgg", "alex", "squeeze"])
def test_the_heads_that_lpips_wrote_in_2018_read_as_torch_reads_them(trunk):
    path = Path(find_spec("lpips").origin).with_name("weights") / "v0.1" / f"{trunk}.pth"
    torch.testing.assert_close(read_state(path), dict(torch.load(path, "cpu", weights_only=False)), rtol=0, atol=0)


@pytest.mark.parametrize("zipped", [False, True])
def test_fairfaces_file_opens_in_either_format(tmp_path, monkeypatch, zipped):
    state = torchvision.models.resnet.BasicBlock(4, 4).state_dict()
    state |= {"view": state["conv1.weight"][1:].transpose(0, 1), "parameter": torch.nn.Parameter(torch.rand(2))}
    torch.save(state, tmp_path / weights.REGISTRY["fairface"].file, _use_new_zipfile_serialization=zipped)
    monkeypatch.setenv("WEARLAB_WEIGHTS", str(tmp_path))
    torch.testing.assert_close(pretrained_state("fairface"), dict(state), rtol=0, atol=0)


@pytest.mark.parametrize("zipped", [False, True])
def test_a_file_with_code_in_it_or_cut_off_is_refused_by_name(tmp_path, zipped):
    class Call:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    path = tmp_path / "theirs.pt"
    torch.save({"weight": torch.ones(99)}, path, _use_new_zipfile_serialization=zipped)
    whole = path.read_bytes()
    torch.save({"weight": Call()}, path, _use_new_zipfile_serialization=zipped)
    for content in (path.read_bytes(), whole[:-4], whole[:50], b"", b"<html>"):
        path.write_bytes(content)
        with pytest.raises(WearlabError, match=r"theirs\.pt is damaged.*fresh copy"):
            read_state(path)
    assert not (tmp_path / "ran").exists()
