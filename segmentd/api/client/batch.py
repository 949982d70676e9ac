"""One run: several images in flight, each skipped, made or failed."""

import asyncio
from collections.abc import Iterator
from contextlib import aclosing
from dataclasses import dataclass

from segmentd.api.client.errors import ImageError, RunError
from segmentd.api.client.order import Order, Recipe
from segmentd.api.client.plan import Item, plan
from segmentd.api.client.report import Outcome, Report
from segmentd.api.client.results import Origin, Results, digest, file_digest
from segmentd.api.client.service import Service


def run_batch(order: Order) -> bool:
    """Whether every image has its results."""
    try:
        results = Results(order.out, order.force)
        return asyncio.run(_run(order, results, plan(order, results.paths)))
    except OSError as error:
        raise RunError(_explain(error)) from None
    except ImageError as error:
        raise RunError(str(error)) from None
    except KeyboardInterrupt:
        raise SystemExit(130) from None


async def _run(order: Order, results: Results, items: list[Item]) -> bool:
    async with aclosing(Service(order.url, order.key)) as service:
        recipe = order.recipe(await service.catalogue())
        if fields := recipe.parameters | recipe.scoring:
            await service.check(recipe.method, fields)
        results.open(path for item in items for path in item.files)
        with Report([item.image for item in items], order.method, order.out) as report:
            batch, waiting = _Batch(service, recipe, results, report), iter(items)
            try:
                async with asyncio.TaskGroup() as group:
                    for _ in range(order.jobs):
                        group.create_task(batch.work(waiting))
            except* RunError as errors:
                raise errors.exceptions[0] from None
    return report.succeeded


@dataclass(frozen=True)
class _Batch:
    service: Service
    recipe: Recipe
    results: Results
    report: Report

    async def work(self, waiting: Iterator[Item]) -> None:
        for item in waiting:
            try:
                outcome = await self._make(item)
            except ImageError as error:
                outcome = Outcome("failed", notes=[str(error)])
            except OSError as error:
                outcome = Outcome("failed", notes=[_explain(error)])
            self.report.add(item.image, outcome)

    async def _make(self, item: Item) -> Outcome:
        recipe, results = self.recipe, self.results
        names = {output: f"{item.name.as_posix()}.{output}" for output in recipe.outputs}
        fields = recipe.parameters | recipe.marks | item.own_marks()
        origins = await asyncio.to_thread(self._origins, item, fields)
        kept = await asyncio.to_thread(
            lambda: {output: results.current(names[output], origins[output]) for output in names}
        )
        notes = ["--truth has no file named after it."] if item.truths == [] else []
        wanted = {output: recipe.outputs[output] for output in names if kept[output] is None}
        if not wanted:
            entry = next(iter(kept.values()))
            return Outcome("skipped", entry.metrics if entry and item.truths else None, notes)
        files = [("image", item.image), *(("truth", path) for path in item.truths or ())]
        if seeds := item.seeds_file():
            files.append(("seeds", seeds))
        fields |= recipe.scoring if item.truths else {}
        replaces = any(results.has(names[output]) for output in wanted)
        try:
            contents, job = await self.service.segment(recipe.method, fields, files, wanted)
        except ImageError as error:
            left = " What an earlier run made is still there." if replaces else ""
            raise ImageError(f"{error}{left}") from None
        metrics = job.get("metrics")
        for output, content in contents.items():
            await asyncio.to_thread(results.write, names[output], content, origins[output], metrics)
        return Outcome("remade" if replaces else "made", metrics, notes + job.get("warnings", []))

    def _origins(self, item: Item, fields: dict[str, str]) -> dict[str, Origin]:
        recipe, seeds = self.recipe, item.seeds_file()
        source, image = self.results.source_of(item.image), file_digest(item.image)
        settings = [recipe.method, recipe.defaults | fields, seeds and file_digest(seeds)]
        truths = [file_digest(path) for path in item.truths or ()]
        scoring = digest([truths, recipe.scoring]) if truths else None
        return {
            output: Origin(source, image, digest([settings, query]), scoring)
            for output, query in recipe.outputs.items()
        }


def _explain(error: OSError) -> str:
    path = error.filename2 or error.filename
    return f"{error.strerror}: {path}." if path else f"{error.strerror or error}."
