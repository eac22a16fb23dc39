// A right call of every export, with each argument marked by the faults that can strike it.

#include "trial.h"

#define DEFINE(name, is_built, has_status, ...)                                                                        \
    static lugha_status call_##name(trial *t) {                                                                        \
        (void)t;                                                                                                       \
        return __VA_ARGS__;                                                                                            \
    }                                                                                                                  \
    __attribute__((constructor)) static void add_##name(void) {                                                        \
        add_export((exported){"lugha_" #name, is_built, call_##name, has_status});                                     \
    }
#define CALL_IF(is_built, name, ...) DEFINE(name, is_built, true, lugha_##name(__VA_ARGS__, MAY(&t->error)))
#define CALL(name, ...) CALL_IF(NULL, name, __VA_ARGS__)
// For those that return something else: `condition` holds unless they return their value for none.
#define VALUE_IF(is_built, name, condition)                                                                            \
    DEFINE(name, is_built, false, (condition) ? LUGHA_OK : LUGHA_INVALID_ARGUMENT)
#define VALUE(name, condition) VALUE_IF(NULL, name, condition)
#define VOID(name, ...) DEFINE(name, NULL, false, (lugha_##name(__VA_ARGS__), LUGHA_OK))

#define NEED(pointer) (strikes(t, NULL_POINTER, REFUSED) ? NULL : (pointer))
#define MAY(pointer) (strikes(t, NULL_POINTER, ACCEPTED) ? NULL : (pointer))
#define ITEM(pointer) (strikes(t, NULL_ITEM, REFUSED) ? NULL : (pointer))
#define ARRAY(type, ...) ((type[]){__VA_ARGS__})
#define SIZE(count) (strikes(t, OUT_OF_RANGE, REFUSED) ? SIZE_MAX : (count))
#define TOKEN(token) (strikes(t, OUT_OF_RANGE, REFUSED) ? UINT32_MAX : (token))
#define NUMBER(value) (strikes(t, BAD_NUMBER, REFUSED) ? t->plan.number : (value))

// It is not UTF-8, no folder holds it as a path, and it is longer than any text below.
static const char GARBLED[256] = "a\xff/\xc3(";
#define UTF8(text) (strikes(t, BAD_TEXT, REFUSED) ? GARBLED : (text))
#define STRING(text) NEED(UTF8(text))
#define LINES(literal) STRING(literal), SIZE(sizeof literal - 1)
#define STRINGS(text) NEED(ARRAY(const char *, ITEM(UTF8(text))))
#define MODELS(...) NEED(ARRAY(lugha_model *, __VA_ARGS__))
#define FRAMES (t->frames[40] = NUMBER(given.frames[40]), t->frames)
#define BUFFER(file) NEED(given.file.bytes), SIZE(given.file.length), MAY(keep), MAY(t)
#define DESCRIPTOR(file) (int)TOKEN((uint32_t)given.file.descriptor), SIZE(0), SIZE(0)

#define STRUCT(name, if_null) marked_struct(t, "lugha_" #name, &t->name, if_null)
#define OPTIONS(name) STRUCT(name##_options, ACCEPTED)
#define MONITOR STRUCT(monitor, ACCEPTED)
#define SHARED(type) NEED(the_##type(t->w))
#define OWN(type) NEED(own_##type(t))
#define MADE(type) NEED(&t->made.type)
#define STORED MAY(&t->out.sizes[0])
#define FIGURES MAY(&t->out.numbers[0]), MAY(&t->out.numbers[1])
#define LM the_lm(t->w)

static void keep(void *user_data) { (void)user_data; }

#define INIT(name) VOID(name##_init, MAY(&t->name), sizeof t->name)
#define INIT_OPTIONS(name) VOID(name##_options_init, MAY(&t->name##_options), sizeof t->name##_options)
OPTIONS_OF(INIT_OPTIONS)
INIT(context)
INIT(first_pass)
INIT(host_model)
INIT(monitor)

// Real handles are freed at the end of every trial.
#define FREE(type) VOID(type##_free, MAY((lugha_##type *)NULL))
HANDLES(FREE)

VALUE(error_status, lugha_error_status(SHARED(error)) != LUGHA_OK)
VALUE(error_message, *lugha_error_message(SHARED(error)))
VALUE(library_version, *lugha_library_version())
VALUE(library_abi_version, lugha_library_abi_version())
VALUE_IF(has_networks, library_has_feature, lugha_library_has_feature(STRING("neural")))
VALUE(library_request_amx, lugha_library_request_amx() == lugha_library_request_amx())
CALL(library_device, SIZE(0), NEED(&(lugha_device){0}), SIZE(sizeof(lugha_device)))
VALUE(cancellation_new, t->made.cancellation = lugha_cancellation_new())
VOID(cancellation_raise, MAY(t->cancellation))

CALL(model_open, STRING("given-lm.arpa"), OPTIONS(open), MONITOR, MADE(model))
CALL(model_open_buffer, BUFFER(lm), OPTIONS(open), MONITOR, MADE(model))
CALL(model_open_descriptor, DESCRIPTOR(lm), OPTIONS(open), MONITOR, MADE(model))
CALL(model_save, SHARED(model), STRING(t->model_output), MONITOR)
CALL_IF(has_speech, model_convert, STRING("given-speech.lugha"), STRING(t->model_output), OPTIONS(open), MONITOR)
CALL(model_verify, STRING("given-lm.lugha"), MONITOR)
CALL(model_estimate, STRINGS("given-text.txt"), SIZE(1), OPTIONS(estimate), MONITOR, MADE(model))
CALL(model_estimate_text, LINES(DOCUMENTS), OPTIONS(estimate), MONITOR, MADE(model))
CALL(counts_write, STRINGS("given-text.txt"), SIZE(1), STRING(t->output), OPTIONS(estimate), MONITOR)
CALL(model_estimate_counts, STRINGS("given.counts"), SIZE(1), OPTIONS(estimate), MONITOR, MADE(model))
CALL(model_with_layout, SHARED(model), OPTIONS(layout), MONITOR, MADE(model))
CALL(model_merge, MODELS(the_model(t->w), ITEM(the_model(t->w))), NEED(ARRAY(double, 1, NUMBER(2))), SIZE(2),
     OPTIONS(layout), MONITOR, MADE(model))
CALL(model_fit_merge_weights, MODELS(the_model(t->w), ITEM(the_model(t->w))), SIZE(2), LINES(SENTENCE), MONITOR,
     NEED(t->out.numbers))
CALL(model_prune, SHARED(model), STRUCT(prune_options, REFUSED), MONITOR, MADE(model))
CALL(classes_induce, STRINGS("given-text.txt"), SIZE(1), STRING(t->output), OPTIONS(classes), MONITOR)
CALL(model_with_members, SHARED(model), STRING("ferry"), LINES("night boat\n"), MONITOR, MADE(model))
CALL(model_mix, MODELS(LM, ITEM(LM)), MAY(ARRAY(double, 1, NUMBER(2))), SIZE(2), MAY(UTF8(SENTENCE)),
     SIZE(strlen(SENTENCE)), MONITOR, MADE(model))
CALL(model_combine, MODELS(LM, ITEM(LM)), NEED(ARRAY(double, 1, NUMBER(2))), SIZE(2), MADE(model))
CALL(model_bridge, NEED(LM), MAY((lugha_model *)NULL), STRUCT(bridge_options, REFUSED), MONITOR, MADE(model))
CALL(model_from_host, STRUCT(host_model, REFUSED), MADE(model))

VALUE(model_clone, t->made.model = lugha_model_clone(NEED(LM)))
VALUE(model_info, lugha_model_info(NEED(LM)))
VALUE(model_token, lugha_model_token(SHARED(model), NEED("the"), SIZE(3)) != LUGHA_NO_TOKEN)
VALUE(model_word, lugha_model_word(NEED(LM), TOKEN(4), STORED))
CALL(model_encode, NEED(LM), STRING(SENTENCE), NEED(t->out.tokens), COUNT(t->out.tokens), STORED)
CALL_IF(has_networks, model_encode_source, SHARED(translation_model), STRING(SENTENCE), MAY((const char *)NULL),
        MAY((const char *)NULL), NEED(t->out.tokens), COUNT(t->out.tokens), STORED)
CALL(model_decode, NEED(LM), NEED(ARRAY(lugha_token, TOKEN(4))), SIZE(1), NEED(t->out.text), COUNT(t->out.text), STORED)
CALL(model_score, NEED(LM), STRINGS(SENTENCE), SIZE(1), OPTIONS(scorer), MONITOR, MADE(result))
CALL(model_score_packed, NEED(LM), LINES(SENTENCE "\0the tide"), SIZE(2), OPTIONS(scorer), MONITOR,
     NEED(t->out.numbers))
CALL(model_score_file, NEED(LM), STRING("given-text.txt"), OPTIONS(scorer), MONITOR, NEED(&t->out.totals),
     SIZE(sizeof(lugha_totals)))

CALL(ngram_new, SHARED(model), MADE(ngram))
VOID(ngram_start, MAY(the_ngram(t->w)), true, MAY(&t->out.state))
VALUE(ngram_step,
      !isnan(t->out.scores[0] = lugha_ngram_step(SHARED(ngram), NEED(&t->out.state), 4, NEED(&t->out.state))))
CALL(ngram_step_batch, SHARED(ngram), NEED(&t->out.state), NEED(ARRAY(lugha_token, 4)), SIZE(1), NEED(t->out.scores),
     NEED(&t->out.state))
VALUE(ngram_score, !isnan(t->out.numbers[0] = lugha_ngram_score(SHARED(ngram), LINES(SENTENCE), true, true)))
VALUE(ngram_match, lugha_ngram_match(SHARED(ngram), NEED(ARRAY(lugha_token, 4, 5)), SIZE(2)))

CALL(scorer_new, NEED(LM), OPTIONS(scorer), MADE(scorer))
CALL(scorer_start, OWN(scorer), STRUCT(context, ACCEPTED), NEED(&(lugha_scorer_state){0}))
CALL(scorer_step, OWN(scorer), OWN(states), NEED(ARRAY(lugha_token, 5, TOKEN(6))), SIZE(2), MAY(t->out.scores),
     MAY(ARRAY(lugha_scorer_state, 0, 0)))
CALL(scorer_finish, OWN(scorer), OWN(states), SIZE(2), NEED(t->out.scores))
CALL(scorer_add_rows, OWN(scorer), OWN(states), SIZE(1), NUMBER(0.5), NEED(t->out.scores))
CALL(scorer_best, OWN(scorer), OWN(states), SIZE(1), SIZE(2), NEED(t->out.candidates))
CALL(scorer_retain, OWN(scorer), OWN(states), SIZE(1))

CALL(topics_train, STRINGS("given-text.txt"), SIZE(1), OPTIONS(topics), MONITOR, MADE(topics))
CALL(topics_train_text, LINES(DOCUMENTS), OPTIONS(topics), MONITOR, MADE(topics))
CALL(topics_open, STRING("given-topics.lugha"), OPTIONS(open), MONITOR, MADE(topics))
CALL(topics_open_buffer, BUFFER(topics), OPTIONS(open), MONITOR, MADE(topics))
CALL(topics_open_descriptor, DESCRIPTOR(topics), OPTIONS(open), MONITOR, MADE(topics))
VALUE(topics_clone, t->made.topics = lugha_topics_clone(SHARED(topics)))
CALL(topics_save, SHARED(topics), STRING(t->model_output), MONITOR)
VALUE(topics_count, lugha_topics_count(SHARED(topics)))
VALUE(topics_perplexity, !isnan(lugha_topics_perplexity(SHARED(topics))))
VALUE(topics_share, !isnan(lugha_topics_share(SHARED(topics), SIZE(1))))
CALL(topics_top_words, SHARED(topics), SIZE(1), SIZE(3), NEED(t->out.tokens), NEED(t->out.scores), STORED)
VALUE(topics_word, lugha_topics_word(SHARED(topics), TOKEN(1), STORED))
CALL(topics_infer, SHARED(topics), LINES(SENTENCE), NEED(t->out.scores), 2, STORED)

// These options ask for a cache, which needs a model.
CALL(session_new, NEED(LM), (t->session_options.topics = the_topics(t->w), OPTIONS(session)), MONITOR, MADE(session))
CALL(session_observe, OWN(session), LINES(SENTENCE))
CALL(session_get_topics, OWN(session), NEED(t->out.scores), 2, STORED)
CALL(session_set_topics, OWN(session), NEED(ARRAY(float, 0.25f, NUMBER(0.75f))), SIZE(2))
CALL(session_set_topic_text, OWN(session), LINES(SENTENCE))
// Only a mixture has weights to store.
CALL(session_get_weights, OWN(session), MAY(t->out.numbers), 2, STORED)
CALL(session_set_hot_words, OWN(session), LINES("ferry\n"), NUMBER(1))
CALL(session_reset, OWN(session))
CALL(session_model, OWN(session), MADE(model))

CALL(alphabet_open, STRING(given.tokens), OPTIONS(alphabet), MADE(alphabet))
CALL(alphabet_new, NEED(ARRAY(const char *, "<pad>", "|", ITEM(UTF8("a")))), SIZE(3), OPTIONS(alphabet), MADE(alphabet))
VALUE(alphabet_columns, lugha_alphabet_columns(SHARED(alphabet)))
VALUE(alphabet_blank, lugha_alphabet_blank(SHARED(alphabet)) != LUGHA_NO_TOKEN)
CALL(lexicon_open, STRING("given-words.txt"), SHARED(alphabet), MADE(lexicon))
CALL(lexicon_open_text, LINES("THE\nMORNING\n"), SHARED(alphabet), MADE(lexicon))
CALL(emissions_open, STRING(given.emissions), MADE(emissions))
VALUE(emissions_values, lugha_emissions_values(SHARED(emissions), STORED, MAY(&t->out.sizes[1])))

#define UTTERANCES NEED(ARRAY(const float *, given.frames, ITEM(FRAMES))), NEED(ARRAY(size_t, 20, SIZE(FRAME_COUNT)))
CALL(decoder_new, SHARED(alphabet), MODELS(ITEM(LM)), SIZE(1), MAY(the_lexicon(t->w)), OPTIONS(decoder), MONITOR,
     MADE(decoder))
CALL(decoder_with_session, SHARED(decoder), OWN(session), MONITOR, MADE(decoder))
CALL(decoder_decode, SHARED(decoder), NEED(FRAMES), SIZE(FRAME_COUNT), SIZE(COLUMNS), MONITOR, MADE(result))
CALL(decoder_decode_batch, SHARED(decoder), UTTERANCES, SIZE(2), SIZE(COLUMNS), SIZE(t->plan.threads), MONITOR,
     MADE(result))
CALL(decoder_tune, OWN(decoder), UTTERANCES, NEED(ARRAY(const char *, "THE", ITEM(UTF8("THE MORNING")))), SIZE(2),
     SIZE(COLUMNS), SIZE(t->plan.threads), MONITOR, FIGURES)
CALL(decoder_get_options, SHARED(decoder), NEED(&t->decoder_options), SIZE(sizeof t->decoder_options))
CALL(decoder_set_options, OWN(decoder), OPTIONS(decoder))
CALL(decoder_load_settings, OWN(decoder), STRING("given-beam.toml"))
CALL(decoder_save_settings, SHARED(decoder), STRING(t->output))

CALL(stream_new, SHARED(decoder), OPTIONS(scorer), MADE(stream))
CALL(stream_push, OWN(stream), NEED(FRAMES), SIZE(FRAME_COUNT), SIZE(COLUMNS))
CALL(stream_partial, OWN(stream), MADE(result))
CALL(stream_take_stable, OWN(stream), MADE(result))
CALL(stream_finish, OWN(stream), MADE(result))
CALL(stream_reset, OWN(stream))

#define TRANSLATION(name, ...) CALL_IF(has_networks, name, __VA_ARGS__)
TRANSLATION(translator_new, MODELS(ITEM(the_translation_model(t->w))), SIZE(1), MAY(LM), OPTIONS(translator), MONITOR,
            MADE(translator))
TRANSLATION(translator_set_session, OWN(translator), OWN(session), MONITOR)
TRANSLATION(translator_translate, OWN(translator), STRINGS(SENTENCE), MAY(ARRAY(const char *, ITEM(UTF8("")))), SIZE(1),
            MONITOR, MADE(result))
TRANSLATION(translator_translate_tokens, OWN(translator),
            NEED(ARRAY(const lugha_token *, ITEM(ARRAY(lugha_token, 5, TOKEN(0))))), NEED(ARRAY(size_t, SIZE(2))),
            SIZE(1), MONITOR, MADE(result))
TRANSLATION(translator_tune, OWN(translator), STRINGS("the"), STRINGS(SENTENCE), SIZE(1), MONITOR, FIGURES)
TRANSLATION(translator_load_settings, OWN(translator), STRING("given-beam.toml"))
TRANSLATION(translator_save_settings, OWN(translator), STRING(t->output))

#define SPEECH(name, ...) CALL_IF(has_speech, name, __VA_ARGS__)
#define AUDIO NEED(ARRAY(lugha_audio, {LUGHA_AUDIO_I16, ITEM(given.samples), SIZE(8000), 16000, 1}))
SPEECH(speech_model_open, STRING("given-speech.lugha"), OPTIONS(open), MONITOR, MADE(speech_model))
SPEECH(speech_model_open_buffer, BUFFER(speech), OPTIONS(open), MONITOR, MADE(speech_model))
SPEECH(speech_model_open_descriptor, DESCRIPTOR(speech), OPTIONS(open), MONITOR, MADE(speech_model))
VALUE_IF(has_speech, speech_model_clone, t->made.speech_model = lugha_speech_model_clone(SHARED(speech_model)))
SPEECH(transcriber_new, SHARED(speech_model), MODELS(ITEM(LM)), SIZE(1), OPTIONS(transcriber), MONITOR,
       MADE(transcriber))
SPEECH(transcriber_set_session, OWN(transcriber), OWN(session), MONITOR)
SPEECH(transcriber_transcribe, OWN(transcriber), AUDIO, MAY(hear_segment), MAY(t), MONITOR, MAY(&t->made.transcript))
SPEECH(transcriber_transcribe_batch, OWN(transcriber), AUDIO, SIZE(1), MAY(hear_segment), MAY(t), MONITOR,
       MAY(&t->made.transcript), MAY(&t->made.error))
SPEECH(transcriber_tune, OWN(transcriber), STRINGS("given.wav"), STRINGS(SENTENCE), SIZE(1), MONITOR, FIGURES)
SPEECH(transcriber_load_settings, OWN(transcriber), STRING("given-beam.toml"))
SPEECH(transcriber_save_settings, OWN(transcriber), STRING(t->output))
SPEECH(live_new, OWN(transcriber), TOKEN(16000), TOKEN(1), MADE(live))
SPEECH(live_push_f32, OWN(live), NEED(ARRAY(float, 0, NUMBER(0.5f))), SIZE(2), MONITOR)
SPEECH(live_push_i16, OWN(live), NEED(given.samples), SIZE(SAMPLE_COUNT), MONITOR)
SPEECH(live_partial, OWN(live), MADE(transcript))
SPEECH(live_take_stable, OWN(live), MADE(transcript))
SPEECH(live_finish, OWN(live), MADE(transcript))
SPEECH(live_reset, OWN(live))
SPEECH(transcript_subtitles, SHARED(transcript), TOKEN(LUGHA_SUBTITLES_VTT), NEED(t->out.text), COUNT(t->out.text),
       STORED)

CALL(rescorer_new, MAY(LM), MAY((lugha_model *)NULL), OPTIONS(rescorer), MONITOR, MADE(rescorer))
CALL(rescorer_rescore, OWN(rescorer), STRUCT(first_pass, REFUSED), MAY(t->output), MONITOR, MADE(result))
CALL(rescorer_rescore_list, OWN(rescorer), STRINGS(SENTENCE), NEED(ARRAY(double, NUMBER(-1))),
     MAY(ARRAY(double, NUMBER(-2))), SIZE(1), MONITOR, MADE(result))
CALL(rescorer_tune, OWN(rescorer), STRUCT(first_pass, REFUSED), STRING("given-references.txt"), MONITOR, FIGURES)
CALL(rescorer_load_settings, OWN(rescorer), STRING("given-weight.toml"))
CALL(rescorer_save_settings, OWN(rescorer), STRING(t->output))

VALUE(result_count, lugha_result_count(SHARED(result)))
VALUE(result_id, lugha_result_id(SHARED(result), SIZE(0)))
VALUE(result_text, lugha_result_text(SHARED(result), SIZE(0)))
VALUE(result_hypothesis, lugha_result_hypothesis(SHARED(result), SIZE(0), SIZE(0)))
