//! Translation. A build without networks has the same exports, which give "unsupported".

#![cfg_attr(not(feature = "neural"), allow(unused))]

use std::ffi::c_char;
use std::sync::Arc;

use super::arguments::{array, file_path, put, required, texts};
use super::error::{lugha_error, lugha_status};
use super::guard::{self, Exclusive};
use super::model::{lugha_model, lugha_token};
use super::monitor::{Watch, lugha_monitor};
use super::options::read_options;
use super::result::lugha_result;
use super::session::lugha_session;
use super::translator_options::lugha_translator_options;
use crate::base::{Monitor, Result};
#[cfg(feature = "neural")]
use crate::engine::translate::{self, Request, Settings, Source, Translator};
use crate::lm::Model;

/// Beam search over translation models, with its working memory. Keep one for many calls.
pub struct lugha_translator {
    #[cfg(feature = "neural")]
    inner: Exclusive<Inner>,
}

#[cfg(feature = "neural")]
struct Inner {
    translator: Translator,
    models: Vec<Arc<dyn Model>>,
    lm: Option<Arc<dyn Model>>,
    settings: Settings,
    threads: usize,
}

#[cfg(feature = "neural")]
impl Inner {
    fn change(&mut self, settings: Settings, monitor: &Monitor) -> Result<()> {
        let mut translator = Translator::new(&self.models, self.lm.clone(), &settings, self.threads, monitor)?;
        translator.set_session(self.translator.session().clone(), monitor)?;
        (self.translator, self.settings) = (translator, settings);
        Ok(())
    }
}

/// Makes a translator of one model, or of an ensemble that shares a vocabulary. `lm` may be NULL, or
/// a language model of any kind and vocabulary to fuse in.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_translator_new(
    models: *const *mut lugha_model,
    model_count: usize,
    lm: *const lugha_model,
    options: *const lugha_translator_options,
    monitor: *const lugha_monitor,
    translator: *mut *mut lugha_translator,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        guard::create(translator, error, || {
            let (given, watch) = (read_options(options)?, Watch::new(monitor)?);
            with_networks!({
                let (models, lm) =
                    (lugha_model::all(models, model_count)?, lm.as_ref().map(|lm| Arc::clone(lm.model())));
                let (settings, threads) = (given.settings()?, given.threads);
                let translator = Translator::new(&models, lm.clone(), &settings, threads, &watch)?;
                Ok(lugha_translator {
                    inner: Exclusive::new(Inner { translator, models, lm, settings, threads }, threads),
                })
            })
        })
    }
}

/// Adapts the translator as `session` now stands. The session must be of its language model, or of none if it has
/// none. The translator goes on from a copy, which learns from each translation; after a blank line it starts
/// from the session as it was given.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_translator_set_session(
    translator: *mut lugha_translator,
    session: *mut lugha_session,
    monitor: *const lugha_monitor,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        guard::call(error, || {
            let (session, watch) = (required(session, "session")?.get()?, Watch::new(monitor)?);
            with_networks!(Ok(required(translator, "translator")?
                .inner
                .enter()?
                .translator
                .set_session(session, &watch)?))
        })
    }
}

/// Translates `count` lines. `target_prefixes` may be NULL, or the text that each translation must
/// open with. A host model gets a line's tokens under its own tokeniser, then its end token.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_translator_translate(
    translator: *mut lugha_translator,
    sources: *const *const c_char,
    target_prefixes: *const *const c_char,
    count: usize,
    monitor: *const lugha_monitor,
    result: *mut *mut lugha_result,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        guard::create(result, error, || {
            let (sources, watch) = (texts(sources, count, "sources")?, Watch::new(monitor)?);
            let prefixes =
                texts(target_prefixes, if target_prefixes.is_null() { 0 } else { count }, "target_prefixes")?;
            with_networks!({
                let lines = sources.into_iter().zip(prefixes.into_iter().chain(std::iter::repeat("")));
                let lines: Vec<_> = lines.map(|(text, target_prefix)| Source { text, target_prefix }).collect();
                let mut inner = required(translator, "translator")?.inner.enter()?;
                Ok(lugha_result::of_translations(inner.translator.translate(&lines, &watch)?))
            })
        })
    }
}

/// Translates sources that the host has tokenised: `lengths[i]` tokens from `sources[i]`. They reach
/// the models as they are, with no prefix, tag or marker added.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_translator_translate_tokens(
    translator: *mut lugha_translator,
    sources: *const *const lugha_token,
    lengths: *const usize,
    count: usize,
    monitor: *const lugha_monitor,
    result: *mut *mut lugha_result,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        guard::create(result, error, || {
            let sources = array(sources, count, "sources")?.iter().zip(array(lengths, count, "lengths")?);
            let sources =
                sources.map(|(&tokens, &len)| array(tokens, len, "sources[i]")).collect::<Result<Vec<_>>>()?;
            let watch = Watch::new(monitor)?;
            with_networks!({
                let requests: Vec<_> = sources.iter().map(|source| Request { source, ..Request::default() }).collect();
                let mut inner = required(translator, "translator")?.inner.enter()?;
                Ok(lugha_result::of_translations(inner.translator.translate_tokens(&requests, &watch)?))
            })
        })
    }
}

/// Sets the weights that are still unset to those with the best BLEU against `references`. It stores
/// the `baseline` BLEU with no language model and the `tuned` one, in percent.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_translator_tune(
    translator: *mut lugha_translator,
    sources: *const *const c_char,
    references: *const *const c_char,
    count: usize,
    monitor: *const lugha_monitor,
    baseline: *mut f64,
    tuned: *mut f64,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        guard::call(error, || {
            let (sources, references) = (texts(sources, count, "sources")?, texts(references, count, "references")?);
            let watch = Watch::new(monitor)?;
            with_networks!({
                let mut inner = required(translator, "translator")?.inner.enter()?;
                let Inner { models, lm, settings, threads, .. } = &*inner;
                let found = translate::tune(models, lm.clone(), settings, *threads, &sources, &references, &watch)?;
                put(baseline, found.baseline);
                put(tuned, found.bleu);
                Ok(inner.change(found.settings, &watch)?)
            })
        })
    }
}

/// Takes on the settings in a file that `lugha tune translate` wrote, and keeps those that it lacks.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_translator_load_settings(
    translator: *mut lugha_translator,
    path: *const c_char,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        guard::call(error, || {
            let path = file_path(path, "path")?;
            with_networks!({
                let mut inner = required(translator, "translator")?.inner.enter()?;
                let settings = Settings::read(path)?.or(inner.settings.clone());
                Ok(inner.change(settings, &Monitor::default())?)
            })
        })
    }
}

/// Writes the settings that are set, for `lugha_translator_load_settings` or `--settings`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_translator_save_settings(
    translator: *mut lugha_translator,
    path: *const c_char,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        guard::call(error, || {
            let path = file_path(path, "path")?;
            with_networks!(Ok(required(translator, "translator")?.inner.enter()?.settings.write(path)?))
        })
    }
}

/// Frees a translator.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_translator_free(translator: *mut lugha_translator) {
    // SAFETY: the ABI's contract.
    unsafe { guard::free(translator) }
}
