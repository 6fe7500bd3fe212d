"""The routes that Label Studio calls. Its requests carry its token and its tasks, of which nothing is logged."""

from typing import TYPE_CHECKING, Annotated, Any

from fastapi import APIRouter, HTTPException, Request, Response
from pydantic import BaseModel, Field

from nercrf.core.errors import NercrfError, notices
from nercrf.decoding.decoder import DecodeOptions
from nercrf.decoding.lattices import Lattice
from nercrf.serving.label_studio.interface import Interface, read_interface, version_of
from nercrf.serving.label_studio.suggestions import Suggestion, suggestion
from nercrf.serving.service import Service, json_response
from nercrf.tagging.selection import with_doubt
from nercrf.tagging.tagger import Tagger

if TYPE_CHECKING:
    from nercrf.serving.label_studio.learner import Learner


class Setup(BaseModel):
    labelling: str = Field(alias="schema")
    project: str | int | None = Field(None, description="Its id, and after a dot the time at which it was made.")


class Tasks(BaseModel):
    tasks: Annotated[list[Any], Field(max_length=10_000)]
    label_config: str | None = None


class Project(BaseModel):
    id: int
    label_config: str | None = None


class Event(BaseModel):
    action: str
    project: Project | None = None


def _interface(xml: str | None) -> Interface:
    try:
        return read_interface(xml or "")
    except NercrfError as error:
        notices.warning("Label Studio: %s", error)
        raise HTTPException(422, str(error)) from None


def label_studio_routes(service: Service, learner: "Learner | None") -> APIRouter:
    router, last_setup = APIRouter(prefix="/label-studio", include_in_schema=False), ""

    @router.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "UP"}

    @router.post("/setup")
    async def setup(request: Setup) -> dict[str, str]:
        nonlocal last_setup
        interface, types = _interface(request.labelling), service.tagger.types
        # It calls this before every prediction, and once is enough for the log.
        is_new, last_setup = request.labelling != last_setup, request.labelling
        offered = set(map(interface.label_for, types))
        if is_new and (left_out := [label for label in types if not interface.label_for(label)]):
            notices.warning(
                "Label Studio: the project has no label for %s, so that is not offered.", ", ".join(left_out)
            )
        if is_new and (unknown := sorted({label[1] for label in interface.labels.values() if label not in offered})):
            notices.warning("Label Studio: the model does not know %s until it is trained.", ", ".join(unknown))
        if learner and (project := str(request.project).partition(".")[0]).isdecimal():
            learner.renew_suggestions(int(project), interface)
        return {"model_version": version_of(service.tagger)}

    @router.post("/predict")
    async def predict(request: Tasks, client: Request) -> Response:
        interface = _interface(request.label_config or last_setup)

        texts = list(map(interface.text_of, request.tasks))
        if missing := texts.count(None):
            notices.warning(
                "Label Studio: %d tasks have no text under $%s, and get no suggestions.", missing, interface.key
            )
        given, live = [text or "" for text in texts], service.tagger

        def scored_suggestions(tagger: Tagger, lattices: list[Lattice]) -> list[Suggestion | None]:
            ranked = with_doubt(tagger.decoder, lattices)
            service.count(entity for _, document in ranked for entity in document.entities)
            return [suggestion(tagger, interface, document, doubt) for doubt, document in ranked]

        if live.has_probabilities:
            results = await service.answer(client, given, scored_suggestions)
        else:
            documents = await service.tag(client, given, DecodeOptions())
            results = [suggestion(live, interface, document, None) for document in documents]
        # Results pair with tasks by position, and an empty list stores nothing.
        return json_response({"results": [result or [] for result in results]})

    @router.post("/webhook", status_code=201)
    async def webhook(event: Event) -> dict[str, str]:
        if event.action != "START_TRAINING":
            return {"status": "only Start Training trains"}
        if learner is None:
            notices.warning("Label Studio asked for training. For that, start the server with --label-studio URL.")
            raise HTTPException(409, "to train, start the server with --label-studio URL")
        if event.project is None:
            raise HTTPException(422, "the request names no project")
        _interface(xml := event.project.label_config or last_setup)
        return {"status": "training" if learner.start(event.project.id, xml) else "already training"}

    return router
