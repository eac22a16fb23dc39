// Transcribes an audio file, perhaps with a language model fused in, and prints each segment as soon as it is final.

#include "check.h"

static void show(void *user_data, size_t input, const lugha_segment *segment) {
    (void)input;
    fprintf(user_data, "%7.2f %7.2f  %s\n", segment->start, segment->end, segment->text);
    fflush(user_data);
}

int main(int argc, char **argv) {
    if (argc != 3 && argc != 4) {
        fprintf(stderr, "usage: %s MODEL AUDIO [LM]\n", argv[0]);
        return 2;
    }
    lugha_speech_model *model;
    lugha_model *lm = NULL;
    check(lugha_speech_model_open(argv[1], NULL, NULL, &model, &error));
    if (argc == 4) {
        check(lugha_model_open(argv[3], NULL, NULL, &lm, &error));
    }

    lugha_transcriber_options options;
    lugha_transcriber_options_init(&options, sizeof options);
    options.threads = 0;
    lugha_transcriber *transcriber;
    check(lugha_transcriber_new(model, &lm, lm ? 1 : 0, &options, NULL, &transcriber, &error));

    // For samples in memory: {LUGHA_AUDIO_I16, samples, frames, 44100, 2}.
    lugha_audio audio = {.kind = LUGHA_AUDIO_PATH, .data = argv[2]};
    lugha_transcript *transcript;
    check(lugha_transcriber_transcribe(transcriber, &audio, show, stdout, NULL, &transcript, &error));
    fprintf(stderr, "%zu words in %.1f s\n", transcript->word_count, transcript->seconds);

    lugha_transcript_free(transcript);
    lugha_transcriber_free(transcriber);
    lugha_model_free(lm);
    lugha_speech_model_free(model);
    return 0;
}
