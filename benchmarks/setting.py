"""What the benchmarks work on: data of any size, made of links, and the recipes' model files."""

from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

from PIL import Image

from benchmarks.timing import command
from wearlab.glasses.data.folders import FaceFolder
from wearlab.io.files import locked
from wearlab.tryon.data.viton import FOLDERS, VitonFolder

# The recipes' own networks, trained just long enough to find a person or a wearer.
SHORT = {
    "tryon": ["tryon/best:budget.images=200", "tryon/annotator:budget.images=900"],
    "glasses": ["glasses/best:budget.images=60", "glasses/detector:budget.images=1600"],
}
SHORT["glasses"] += ["glasses/rendered_pairs:budget.images=60", "glasses/rendered_pairs:model.held_out=8"]


@dataclass
class Setting:
    home: Path  # Scratch space.
    data: Path | None
    models: dict[str, Path | None]

    def people(self, count: int) -> Path:
        """A VITON-HD folder of `count` training pairs and a sixth as many test pairs."""
        folder, source = self.home / f"people-{count}", VitonFolder.open(self.data)
        for side, many in (("train", count), ("test", count // 6)) if not folder.exists() else ():
            for field, (name, *_) in FOLDERS.items():
                (folder / side / name).mkdir(parents=True)
                for number, sample in enumerate(islice(cycle(source.names(side)), many)):
                    path = source.path(field, sample)
                    (folder / side / name / f"{number:06d}{path.suffix}").symlink_to(path.absolute())
        return folder

    def faces(self, count: int) -> Path:
        """A CelebA folder of `count` photos."""
        folder, source = self.home / f"faces-{count}", FaceFolder.open(self.data)
        if not folder.exists():
            (folder / "img_align_celeba").mkdir(parents=True)
            rows = [str(count), " ".join(["Eyeglasses", *(f"Other_{n}" for n in range(39))])]
            for number, face in enumerate(islice(cycle(source.faces.values()), count)):
                (folder / "img_align_celeba" / f"{number:06d}.jpg").symlink_to(face.path.absolute())
                rows.append(f"{number:06d}.jpg {1 if face.wears else -1}{' -1' * 39}")
            (folder / "list_attr_celeba.txt").write_text("\n".join(rows))
        return folder

    def model(self, task: str) -> Path:
        path = self.models[task] or self.home / f"{task}.safetensors"
        with locked(self.home / ".lock"):
            if not path.exists():
                data = self.people(120) if task == "tryon" else self.faces(330)
                command(
                    "recipe", task, "--data", data, "--out", path, "all:scoring.kind=null", *SHORT[task], cwd=self.home
                )
        return path

    def photos(self, task: str, megapixels: float) -> list[Path]:
        """A test photo, enlarged; for try-on also its garment, at one megapixel at most."""
        if task == "tryon":
            people = VitonFolder.open(self.data)
            name = people.names("test")[0]
            sources = [(people.path("person", name), megapixels), (people.path("garment", name), min(megapixels, 1))]
        else:
            faces = FaceFolder.open(self.data)
            sources = [(faces.faces[faces.names("test", wears=True)[6]].path, megapixels)]
        paths = []
        for number, (source, size) in enumerate(sources):
            paths.append(self.home / f"{task}-{number}-{size}.jpg")
            if not paths[-1].exists():
                image = Image.open(source)
                zoom = (size * 1e6 / image.width / image.height) ** 0.5
                image.resize((round(image.width * zoom), round(image.height * zoom))).save(paths[-1], quality=92)
        return paths
