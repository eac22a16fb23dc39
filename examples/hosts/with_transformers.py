"""Whisper in transformers' generate, with a Lugha model. Usage: with_transformers.py MODEL LM AUDIO (16 kHz)"""

import sys

import lugha
import soundfile
from lugha.transformers import LanguageModelProcessor
from transformers import AutoModelForSpeechSeq2Seq, AutoProcessor

name, lm, audio = sys.argv[1:]
model, processor = AutoModelForSpeechSeq2Seq.from_pretrained(name), AutoProcessor.from_pretrained(name)
samples, rate = soundfile.read(audio)
fusion = LanguageModelProcessor(lugha.Model(lm), processor.tokenizer)
features = processor(samples, sampling_rate=rate, return_tensors="pt")
tokens = model.generate(**features, num_beams=5, language="en", logits_processor=[fusion])
print(processor.decode(tokens[0], skip_special_tokens=True).strip())
