"""`doi train`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from doi_train.commands.options import add_smoothness, parser_for, whole
from doi_train.training.methods import METHODS, TAUGHT, command_line, default_folder, oracle_file

if TYPE_CHECKING:
    from doi_train.training.run_folder import Record


def main(argv: list[str]) -> int:
    parser = parser_for("train", "Train a controller. The same command resumes a stopped run.")
    parser.add_argument("--out", type=Path, help="the run's folder (default runs/PLANT)")
    parser.add_argument("--quick", action="store_true", help="a rough policy in seconds, for tests")
    methods = METHODS | {"pilco": "learns a model from a few trials"}
    parser.add_argument(
        "--method",
        choices=methods,
        default="doi",
        help="default doi. " + "; ".join(f"{name}: {what}" for name, what in methods.items()),
    )
    add_smoothness(parser)
    parser.add_argument("--trials", type=whole(1, 200), help="PILCO: trials to learn from")
    parser.add_argument("--variant", choices=("fast", "classic"), help="PILCO: default fast")
    args = parser.parse_args(argv)
    if args.method != "pilco" and (args.trials or args.variant):
        parser.error("--trials and --variant need --method pilco")
    if args.smoothness and args.method not in (*TAUGHT, "cloning"):
        parser.error(f"--method {args.method} solves no trajectories, so it takes no --smoothness")

    from doi_core.plants import load_plant
    from doi_train.training.verdict import judge_policy

    plant = load_plant(args.plant)
    folder = args.out or default_folder(plant.name, args.method, args.quick, args.seed)
    options = ("method", "seed", "smoothness", "trials", "variant")
    line = command_line(args.plant, args.quick, **{name: getattr(args, name) for name in options})
    records: list[Record] = []
    if args.method == "pilco":
        from doi_train import pilco

        variant, amounts = args.variant or "fast", pilco.Settings.of(plant, args.quick)
        policy = pilco.train(plant, folder, args.seed, args.trials, variant, line, amounts)
    else:
        from doi_train.jobs import executor_for
        from doi_train.trainers import run_method
        from doi_train.training.settings import Settings

        settings = Settings.of(plant, args.quick)
        settings = replace(settings, smoothness=args.smoothness or settings.smoothness)
        with executor_for(args.scheduler) as executor:
            policy, records = run_method(
                plant, args.method, folder, settings, args.seed, executor, line
            )
        _print_table(records)
    print(f"Wrote {folder / 'policy.onnx'}")
    verdict = judge_policy(plant, policy, records, oracle_file(folder, args.method), args.quick)
    print(f"\n{verdict}")
    return 1 if verdict.shortfalls and not args.quick else 0


def _print_table(records: list["Record"]) -> None:
    from doi_core.report import Table

    rows = [
        [r.stage, *("" if v is None else f"{v:.1f}" for v in (r.seconds, r.cost, r.score)), r.note]
        for r in records
    ]
    rows.append(["total", f"{sum(record.seconds for record in records):.1f}"])
    note = "Cost is the mean over validation episodes. Score adds parking, roughness and failures."
    Table("", ["stage", "seconds", "cost", "score", ""], rows, note).show()
