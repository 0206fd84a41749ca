"""The text around a report, read off a processor's chat template."""

from typing import Any

from jinja2 import TemplateError
from transformers import ProcessorMixin

from radwright.core.errors import UserError
from radwright.models.vision_language.architecture import ReportTokens
from radwright.models.vision_language.trial import unsupported

_SLOT = "\0"
_WORD = "No"


class ChatFormat:
    def __init__(self, processor: Any, config: Any, instruction: str) -> None:
        if not processor.chat_template and not hasattr(processor, "image_token"):
            raise unsupported(config.model_type, "it has no chat template and no image token")
        self._processor = processor
        self._instruction = instruction
        before, after = self._around_report(1)
        self.tokens = ReportTokens(
            processor.tokenizer, config, self._end(after), self._lead(before)
        )
        if {self.tokens.end, *self.tokens.banned}.intersection(self._ids(instruction)):
            raise UserError(
                "Setting model.instruction holds one of the model's special tokens. Give words "
                "only: the images and the turns are added for you."
            )

    def prompt(self, views: int) -> str:
        """A space before the report is left to the report's first token."""
        return self._around_report(views)[0].rstrip(" ")

    def _around_report(self, views: int) -> tuple[str, str]:
        if not self._processor.chat_template:
            return f"{self._processor.image_token}" * views + self._instruction, ""
        question = [*[{"type": "image"}] * views, {"type": "text", "text": self._instruction}]
        chat: Any = [
            {"role": "user", "content": question},
            {"role": "assistant", "content": [{"type": "text", "text": _SLOT}]},
        ]
        try:  # some processors' own versions of this reach for their video part
            text = ProcessorMixin.apply_chat_template(self._processor, chat, tokenize=False)
        except TemplateError as error:
            raise UserError(
                f"The model's chat template refuses {views} images and an instruction ({error}). "
                "Give fewer images a study, or choose another model."
            ) from None
        before, _, after = str(text).rpartition(_SLOT)
        return before, after

    def _end(self, after: str) -> int:
        """What closes a turn, which for Gemma is not the tokenizer's end token."""
        tokenizer = self._processor.tokenizer
        marks = (
            token for token in self._ids(after.strip()) if token in tokenizer.added_tokens_decoder
        )
        return int(next(marks, tokenizer.eos_token_id))

    def _lead(self, before: str) -> str:
        """The template's space before a report, unless the tokenizer adds its own."""
        space = before[len(before.rstrip(" ")) :]
        alone = self._ids(space + _WORD)
        return space if self._ids(before + _WORD)[-len(alone) :] == alone else ""

    def _ids(self, text: str) -> list[int]:
        return list(self._processor.tokenizer.encode(text, add_special_tokens=False))
