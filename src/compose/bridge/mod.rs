//! Lets a word model score characters or subwords.
