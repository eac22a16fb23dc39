// Transcription, on small models with random weights, which read bursts of noise as words.

#include "harness.h"
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define WAV2VEC2 "tests/neural/fixtures/wav2vec2"
#define RATE 16000
#define FRAMES (3 * RATE)

static int16_t mono[FRAMES];
static float stereo[2 * FRAMES];
static const lugha_audio AS_I16 = {LUGHA_AUDIO_I16, mono, FRAMES, RATE, 1};
static const lugha_audio AS_F32 = {LUGHA_AUDIO_F32, stereo, FRAMES, RATE, 2};

// Noise in the first and the last half second, and silence between.
static void make_sound(void) {
    uint32_t state = 1;
    for (size_t at = 0; at < FRAMES; at++) {
        state = state * 1664525u + 1013904223u;
        mono[at] = at < RATE / 2 || at >= FRAMES - RATE / 2 ? (int16_t)((int)(state >> 18) - 8192) : 0;
        stereo[2 * at] = stereo[2 * at + 1] = mono[at] / 32768.0f;
    }
}

static lugha_transcriber *transcriber_of(lugha_speech_model *model, lugha_model *lm, uint32_t salvage) {
    lugha_transcriber_options options;
    lugha_transcriber_options_init(&options, sizeof options);
    options.beam = 2;
    options.salvage = salvage;
    lugha_transcriber *transcriber;
    OK(lugha_transcriber_new(model, &lm, lm ? 1 : 0, &options, NULL, &transcriber, &error));
    lugha_speech_model_free(model);
    lugha_model_free(lm);
    make_sound();
    return transcriber;
}

static lugha_speech_model *fixture(const char *path) {
    need(has_speech());
    lugha_speech_model *model;
    OK(lugha_speech_model_open(checkout(path), NULL, NULL, &model, &error));
    return model;
}

static lugha_transcript *transcript_of(lugha_transcriber *transcriber, const lugha_audio *audio) {
    lugha_transcript *transcript;
    OK(lugha_transcriber_transcribe(transcriber, audio, NULL, NULL, NULL, &transcript, &error));
    return transcript;
}

typedef struct {
    char text[4096];
    size_t segments, last_input;
    lugha_cancellation *cancellation;
} heard;

static void hear(void *user_data, size_t input, const lugha_segment *segment) {
    heard *so_far = user_data;
    CHECK(segment->words[0].start == segment->start && segment->words[segment->word_count - 1].end == segment->end);
    strcat(strcat(so_far->text, so_far->segments++ ? " " : ""), segment->text);
    so_far->last_input = input;
    lugha_cancellation_raise(so_far->cancellation);
}

TEST(transcription_is_there_or_unsupported) {
    bool has = lugha_library_has_feature("audio") && lugha_library_has_feature("neural");
    lugha_speech_model *model;
    FAILS(has ? LUGHA_NOT_FOUND : LUGHA_UNSUPPORTED, "", lugha_speech_model_open("no", NULL, NULL, &model, &error));
    FAILS(has ? LUGHA_INVALID_ARGUMENT : LUGHA_UNSUPPORTED, "", lugha_live_reset(NULL, &error));
    CHECK(!model);
    lugha_speech_model_free(NULL);
    lugha_transcriber_free(NULL);
    lugha_transcript_free(NULL);
    lugha_live_free(NULL);
}

TEST(samples_become_timed_words_and_subtitles) {
    int threads = thread_count();
    lugha_transcriber *transcriber = transcriber_of(fixture(WAV2VEC2), NULL, 0);
    heard so_far = {.segments = 0};
    OK(lugha_transcriber_transcribe(transcriber, &AS_F32, hear, &so_far, NULL, NULL, &error));
    lugha_transcript *transcript = transcript_of(transcriber, &AS_I16);
    CHECK(thread_count() <= threads);
    lugha_transcriber_free(transcriber);
    SAME(transcript->text, so_far.text);
    CHECK(transcript->segment_count == 2 && so_far.segments == 2 && transcript->seconds == 3.0);
    const lugha_segment *last = &transcript->segments[1];
    CHECK(last->start > 2.1 && last->words + last->word_count == transcript->words + transcript->word_count);
    CHECK(last->words[0].confidence > 0 && last->words[0].confidence <= 1 && isnan(transcript->language_probability));

    char file[1024];
    size_t size;
    FAILS(LUGHA_BUFFER_TOO_SMALL, "",
          lugha_transcript_subtitles(transcript, LUGHA_SUBTITLES_VTT, NULL, 0, &size, &error));
    OK(lugha_transcript_subtitles(transcript, LUGHA_SUBTITLES_VTT, file, sizeof file, NULL, &error));
    CHECK(strlen(file) + 1 == size && strncmp(file, "WEBVTT\n", 7) == 0 && strstr(file, last->words[0].text));
    lugha_transcript_free(transcript);
}

TEST(a_bad_recording_spoils_only_itself) {
    lugha_transcriber *transcriber = transcriber_of(fixture(WAV2VEC2), NULL, 0);
    size_t size;
    const char *path = checkout("tests/speech/data/sweep.flac");
    char *bytes = read_file(path, &size);
    lugha_audio audio[] = {
        {LUGHA_AUDIO_PATH, path, 0, 0, 0},          {LUGHA_AUDIO_BYTES, bytes, size / 2, 0, 0},
        {LUGHA_AUDIO_I16, mono, FRAMES, 5, 1},      {LUGHA_AUDIO_F32, NULL, FRAMES, RATE, 1},
        {LUGHA_AUDIO_I16, mono, SIZE_MAX, RATE, 2}, {9, mono, FRAMES, RATE, 1},
        {LUGHA_AUDIO_BYTES, bytes, size, 0, 0},
    };
    lugha_transcript *transcripts[COUNT(audio)];
    lugha_error *errors[COUNT(audio)];
    heard so_far = {.segments = 0};
    FAILS(LUGHA_BAD_INPUT, "recording 1: the file gives",
          lugha_transcriber_transcribe_batch(transcriber, audio, COUNT(audio), hear, &so_far, NULL, transcripts, errors,
                                             &error));
    SAME(transcripts[0]->text, transcripts[6]->text);
    CHECK(so_far.last_input == 6 && strstr(lugha_error_message(errors[2]), "5 Hz"));
    for (size_t index = 0; index < COUNT(audio); index++) {
        CHECK(!transcripts[index] == (index % 6 > 0) && !errors[index] == (index % 6 == 0));
        lugha_transcript_free(transcripts[index]);
        lugha_error_free(errors[index]);
    }
    lugha_transcriber_free(transcriber);

    transcriber = transcriber_of(fixture(WAV2VEC2), NULL, 1);
    lugha_transcript *rest = transcript_of(transcriber, &audio[1]);
    CHECK(rest->seconds > 0.5 && rest->seconds < 2.5);
    lugha_transcript_free(rest);
    lugha_transcriber_free(transcriber);
    free(bytes);
}

TEST(a_callback_cancels_transcription) {
    lugha_transcriber *transcriber = transcriber_of(fixture(WAV2VEC2), NULL, 0);
    heard so_far = {.cancellation = lugha_cancellation_new()};
    lugha_monitor monitor;
    lugha_monitor_init(&monitor, sizeof monitor);
    monitor.cancellation = so_far.cancellation;
    lugha_transcript *transcript;
    FAILS(LUGHA_CANCELLED, "",
          lugha_transcriber_transcribe(transcriber, &AS_I16, hear, &so_far, &monitor, &transcript, &error));
    CHECK(!transcript && so_far.segments == 1);
    transcript = transcript_of(transcriber, &AS_I16);
    CHECK(transcript->segment_count == 2);
    lugha_transcript_free(transcript);
    lugha_cancellation_free(so_far.cancellation);
    lugha_transcriber_free(transcriber);
}

TEST(live_sound_gives_the_same_words_in_any_chunks) {
    lugha_transcriber *transcriber = transcriber_of(fixture(WAV2VEC2), NULL, 0);
    lugha_live *whole, *chunked;
    FAILS(LUGHA_BAD_INPUT, "0 channels", lugha_live_new(transcriber, RATE, 0, &whole, &error));
    OK(lugha_live_new(transcriber, RATE, 1, &whole, &error));
    OK(lugha_live_new(transcriber, RATE, 2, &chunked, &error));
    lugha_transcriber_free(transcriber);
    OK(lugha_live_push_i16(whole, mono, RATE, NULL, &error));
    OK(lugha_live_reset(whole, &error));
    OK(lugha_live_push_i16(whole, mono, FRAMES, NULL, &error));
    for (size_t at = 0; at < FRAMES; at += 480) {
        OK(lugha_live_push_f32(chunked, stereo + 2 * at, 480, NULL, &error));
    }
    lugha_transcript *all, *partial, *stable, *rest;
    OK(lugha_live_finish(whole, &all, &error));
    OK(lugha_live_partial(chunked, &partial, &error));
    OK(lugha_live_take_stable(chunked, &stable, &error));
    OK(lugha_live_finish(chunked, &rest, &error));
    CHECK(partial->word_count > 0 && partial->stable_count == stable->word_count);
    CHECK(rest->word_count > 0 && stable->word_count + rest->word_count == all->word_count);
    SAME(all->text + strlen(all->text) - strlen(rest->text), rest->text);
    lugha_transcript *made[] = {all, partial, stable, rest};
    for (size_t index = 0; index < COUNT(made); index++) {
        lugha_transcript_free(made[index]);
    }
    lugha_live_free(whole);
    lugha_live_free(chunked);
}

TEST(a_speech_model_opens_from_a_buffer_or_a_descriptor) {
    lugha_transcriber *transcriber = transcriber_of(fixture(WAV2VEC2), NULL, 0);
    lugha_transcript *wanted = transcript_of(transcriber, &AS_I16);
    lugha_transcriber_free(transcriber);
    OK(lugha_model_convert(checkout(WAV2VEC2), "speech.lugha", NULL, NULL, &error));
    lugha_speech_model *models[2];
    size_t size;
    char *bytes = read_file("speech.lugha", &size);
    OK(lugha_speech_model_open_buffer(bytes, size, free, bytes, NULL, NULL, &models[0], &error));
    int descriptor = open("speech.lugha", O_RDONLY);
    OK(lugha_speech_model_open_descriptor(descriptor, 0, 0, NULL, NULL, &models[1], &error));
    close(descriptor);
    for (size_t index = 0; index < COUNT(models); index++) {
        transcriber = transcriber_of(models[index], NULL, 0);
        lugha_transcript *found = transcript_of(transcriber, &AS_I16);
        SAME(found->text, wanted->text);
        lugha_transcript_free(found);
        lugha_transcriber_free(transcriber);
    }
    lugha_transcript_free(wanted);
}

TEST(an_adapter_is_chosen_when_a_model_is_opened_or_converted) {
    need(has_speech());
    lugha_open_options options;
    lugha_open_options_init(&options, sizeof options);
    lugha_speech_model *model;
    options.language = "swh";
    OK(lugha_model_convert(checkout("tests/neural/fixtures/mms"), "mms.lugha", &options, NULL, &error));
    OK(lugha_speech_model_open("mms.lugha", &options, NULL, &model, &error));
    lugha_speech_model_free(model);
    options.language = "zul";
    FAILS(LUGHA_INVALID_ARGUMENT, "swh", lugha_speech_model_open("mms.lugha", &options, NULL, &model, &error));
}

TEST(a_transcriber_tunes_and_keeps_its_hot_words) {
    lugha_speech_model *model = fixture(WAV2VEC2);
    lugha_model *lm = harbour_model();
    lugha_session *session;
    OK(lugha_session_new(lm, NULL, NULL, &session, &error));
    OK(lugha_session_set_hot_words(session, "NOSE\t20", 7, 1, &error));
    lugha_transcriber *transcriber = transcriber_of(model, lm, 0);
    const char *path = checkout("tests/speech/data/sweep.flac"), *reference = "The tide.";
    double baseline = -1, tuned = -1;
    OK(lugha_transcriber_tune(transcriber, &path, &reference, 1, NULL, &baseline, &tuned, &error));
    CHECK(baseline > 0 && tuned > 0);
    OK(lugha_transcriber_save_settings(transcriber, "speech.toml", &error));
    size_t size;
    char *saved = read_file("speech.toml", &size);
    CHECK(strstr(saved, "lm_weights") && strstr(saved, "beam = 2"));
    free(saved);

    OK(lugha_transcriber_set_session(transcriber, session, NULL, &error));
    lugha_session_free(session);
    const char settings[] = "beam = 8\nlm_weights = [0.01]\n";
    write_file("speech.toml", settings, strlen(settings));
    OK(lugha_transcriber_load_settings(transcriber, "speech.toml", &error));
    lugha_transcript *transcript = transcript_of(transcriber, &AS_I16);
    CHECK(strstr(transcript->text, "NOSE"));
    lugha_transcript_free(transcript);
    lugha_transcriber_free(transcriber);
}

TEST(whisper_tells_the_language) {
    lugha_speech_model *model = fixture("tests/neural/fixtures/whisper");
    lugha_transcriber_options options;
    lugha_transcriber_options_init(&options, sizeof options);
    lugha_transcriber *transcriber;
    options.task = 2;
    FAILS(LUGHA_INVALID_ARGUMENT, "lugha_task",
          lugha_transcriber_new(model, NULL, 0, &options, NULL, &transcriber, &error));
    options.task = LUGHA_TASK_TRANSLATE;
    options.language = "Swahili";
    OK(lugha_transcriber_new(model, NULL, 0, &options, NULL, &transcriber, &error));
    lugha_live *live;
    FAILS(LUGHA_UNSUPPORTED, "wav2vec2", lugha_live_new(transcriber, RATE, 1, &live, &error));
    lugha_audio nothing = {LUGHA_AUDIO_F32, NULL, 0, 44100, 2};
    lugha_transcript *transcript = transcript_of(transcriber, &nothing);
    SAME(transcript->text, "");
    SAME(transcript->language, "sw");
    lugha_transcript_free(transcript);
    lugha_transcriber_free(transcriber);
    lugha_speech_model_free(model);
}
