"""Running an open-weights model on this machine."""

import json
import time
from copy import deepcopy
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers.cache_utils import DynamicLayer, DynamicSlidingWindowLayer

from studylock.pipeline.models.asked.local import LocalModel
from studylock.pipeline.models.asked.wire import LOCAL, Client, Reply
from studylock.specs.errors import InputError, RunError, some
from studylock.specs.folder import Folder


class LocalClient(Client):
    endpoint = LOCAL

    def __init__(self, model: LocalModel, folder: Folder) -> None:
        self._model = model
        is_folder = (folder.path / model.model).is_dir() or Path(model.model).is_dir()
        source = str(folder.inside(model.model)) if is_folder else model.model
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        torch.set_num_threads(1)  # parallel over requests, so that --jobs changes no sum
        # No code and no pickle from a model's repository is ever run.
        options = {"revision": model.revision or "main", "trust_remote_code": False}
        try:
            config = transformers.AutoConfig.from_pretrained(source, **options)
            self._seq2seq = config.is_encoder_decoder
            auto = (
                transformers.AutoModelForSeq2SeqLM
                if self._seq2seq
                else transformers.AutoModelForCausalLM
            )
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(source, **options)
            self._network, loading = auto.from_pretrained(
                source,
                dtype=getattr(torch, model.dtype),
                use_safetensors=True,
                output_loading_info=True,
                **options,
            )
        except (OSError, ValueError) as error:
            raise RunError(f"Cannot load {model.model}: {str(error).splitlines()[0]}") from None
        if missing := sorted(loading["missing_keys"]):
            raise InputError(
                f"{model.model} has no weights for {some(missing, 3)}, which would be random. "
                "Name a checkpoint with a language-model head."
            )
        if any(name.endswith("MaskedLM") for name in config.architectures or ()):
            raise InputError(
                f"{model.model} fills in masks, and cannot continue a prompt. "
                "Name a causal or a text-to-text model."
            )
        self._network.eval()

    def check(self, request: bytes) -> None:
        body = json.loads(request)
        size = len(self._prompt(body["prompt"]))
        for_label = 0 if self._seq2seq else max(map(len, map(self._label, body["labels"]))) - 1
        config = self._network.config.get_text_config()
        positions = getattr(config, "max_position_embeddings", None) or size + for_label
        limit = min(self._model.max_input_tokens, positions - for_label)
        if size > limit:
            raise InputError(
                f"A prompt for {self._model.model} has {size:,} tokens, and the limit is "
                f"{limit:,} (`max_input_tokens`, or the model's own positions less the longest "
                "label). Prompts are never cut. "
                "Shorten the template, or raise that limit."
            )

    def attempt(self, request: bytes) -> Reply:
        body, start = json.loads(request), time.perf_counter()
        prompt = self._prompt(body["prompt"])
        with torch.inference_mode():
            scores = self._score(prompt, [self._label(label) for label in body["labels"]])
        response = {
            "model": self._model.model,
            "log_likelihoods": dict(zip(body["labels"], scores, strict=True)),
            "input_tokens": len(prompt),
            "libraries": {name: version(name) for name in ("torch", "transformers")},
        }
        return Reply(json.dumps(response).encode(), latency_s=time.perf_counter() - start)

    def close(self) -> None:
        del self._network

    def _prompt(self, text: str) -> list[int]:
        if self._tokenizer.chat_template and not self._seq2seq:
            turn = [{"role": "user", "content": text}]
            text = self._tokenizer.apply_chat_template(
                turn, add_generation_prompt=True, tokenize=False
            )
            return list(self._tokenizer.encode(text, add_special_tokens=False))
        return list(self._tokenizer.encode(text))

    def _label(self, label: str) -> list[int]:
        """Ends in a terminator, or WALKING could never be less likely than WALKING_UPSTAIRS."""
        if self._seq2seq or self._tokenizer.chat_template:
            return [*self._tokenizer.encode(label, add_special_tokens=False), self._end_token]
        return list(self._tokenizer.encode(f" {label}\n", add_special_tokens=False))

    @cached_property
    def _end_token(self) -> int:
        """A chat model ends its turn with what its template puts there, which may not be EOS."""
        eos = int(self._tokenizer.eos_token_id)
        if self._seq2seq:
            return eos
        turns = [{"role": "user", "content": "?"}, {"role": "assistant", "content": "ANSWER"}]
        after = self._tokenizer.apply_chat_template(turns, tokenize=False).rpartition("ANSWER")[2]
        tokens = self._tokenizer.encode(after.lstrip(" "), add_special_tokens=False)
        end = int(tokens[0]) if tokens else eos
        if end != eos and (step := self._model.upgrade_step):
            raise InputError(f"{self._model.model}'s labels now end as its turns do. {step}")
        return end

    def _score(self, prompt: list[int], labels: list[list[int]]) -> list[float]:
        """The prompt is read once. Every label continues from its cache."""
        ids = torch.tensor([prompt])
        context: dict[str, Any] = {}
        if self._seq2seq:
            context["encoder_outputs"] = self._network.get_encoder()(input_ids=ids)
            ids = torch.tensor([[self._network.generation_config.decoder_start_token_id]])
        key = "decoder_input_ids" if self._seq2seq else "input_ids"
        first = self._network(**{key: ids}, **context, use_cache=True)
        if not (self._seq2seq or _can_be_shared(getattr(first, "cache", None))):
            return [self._score_uncached(prompt, tokens) for tokens in labels]
        scores = []
        # A decoder-only model's cache holds the whole prompt in every layer, so copies are costly.
        size = 32 if self._seq2seq else 2
        for start in range(0, len(labels), size):
            group = labels[start : start + size]
            cache = deepcopy(first.cache)
            cache.batch_repeat_interleave(len(group))
            width = max(map(len, group))
            # Padding on the right cannot reach back to the tokens before it.
            rest = torch.tensor([(tokens + tokens[-1:] * width)[: width - 1] for tokens in group])
            shared = {name: (out[0].expand(len(group), -1, -1),) for name, out in context.items()}
            batch = self._network(**{key: rest}, **shared, cache=cache, use_cache=True).logits
            for tokens, later in zip(group, batch, strict=True):
                logits = torch.cat([first.logits[0, -1:], later[: len(tokens) - 1]])
                scores.append(_log_likelihood(logits, tokens))
        return scores

    def _score_uncached(self, prompt: list[int], tokens: list[int]) -> float:
        ids = torch.tensor([prompt + tokens[:-1]])
        logits = self._network(input_ids=ids, use_cache=False).logits[0, -len(tokens) :]
        return _log_likelihood(logits, tokens)


def _log_likelihood(logits: Any, tokens: list[int]) -> float:
    return float(logits.double().log_softmax(1)[range(len(tokens)), tokens].sum())


def _can_be_shared(cache: Any) -> bool:
    """The state of a Mamba or a hybrid layer cannot be repeated for several labels."""
    kinds = {type(layer) for layer in getattr(cache, "layers", [None])}
    return kinds <= {DynamicLayer, DynamicSlidingWindowLayer}
