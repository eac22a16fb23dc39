//! Shapes and indices that do not fit, as a damaged model file can cause, give errors.

use lugha::backend::cpu::{Cpu, CpuQueue};
use lugha::backend::{Activation, Batch, Convolution, Embedding, Keys, NormKind, Placement, Queue, Span};
use lugha::base::Precision;
use lugha::{ErrorKind, Result};

use crate::suite::rig::Rig;

#[test]
fn what_does_not_fit_is_named() {
    let cpu = Cpu::new(Precision::Int8).unwrap();
    let mut rig = Rig::new(&cpu, 0.0);
    let [head, narrow, mut short] =
        [(9, 12), (12, 5), (12, 12)].map(|(outputs, inputs)| rig.linear(outputs, inputs, true).0);
    short.bias = Some(rig.vector(&[1.0]));
    let (norm, attention) = (rig.norm(NormKind::Rms, 11, false).0, rig.attention([1, 1, 4], false, None).0);
    let uneven = rig.attention([3, 2, 4], false, None).0;
    let embedding = Embedding { table: head.weight.clone(), scale: 1.0, positions: Some(rig.vector(&[0.0; 24])) };
    let convolution =
        Convolution { linear: rig.linear(12, 12, false).0, kernel: 1, stride: 1, padding: [0, 0], groups: 0 };
    let (table, keys, states) = (rig.table(1, 12), rig.queue.key_pool(&attention), rig.queue.state_pool(12));
    let (input, out, mixed) = (rig.filled(&table), rig.queue.buffer(12), rig.queue.buffer(4));
    [keys, states].into_iter().for_each(|pool| rig.queue.reserve(pool, 3).unwrap());

    let own = Keys { slots: &[0], spans: &[Span { start: 0, len: 1 }] };
    let sound = Batch { tokens: &[8], positions: &[1], slots: &[0], own, ..Batch::default() };
    let mut refused = |batch: Batch<'_>, cause: &str, operation: &dyn Fn(&mut CpuQueue) -> Result<()>| {
        let message = rig.queue.run(&batch, None, operation).expect_err(cause).to_string();
        assert!(message.contains(cause), "{message}");
    };
    let embed = |queue: &mut CpuQueue| queue.embed(&embedding, out);
    let attend = |queue: &mut CpuQueue| queue.self_attend(input, &attention, keys, mixed);
    refused(Batch { tokens: &[9], ..sound }, "token 9", &embed);
    refused(Batch { positions: &[2], ..sound }, "position 2", &embed);
    refused(Batch { slots: &[3], ..sound }, "slot 3", &attend);
    refused(Batch { own: Keys { slots: &[7], ..own }, ..sound }, "slot 7", &attend);
    refused(Batch { own: Keys { slots: &[], ..own }, ..sound }, "no such keys", &attend);
    refused(sound, "3 heads", &|queue| queue.self_attend(input, &uneven, keys, mixed));
    refused(sound, "5 input columns", &|queue| queue.linear(input, &narrow, Activation::Relu, out));
    refused(sound, "9 output columns", &|queue| queue.linear(input, &head, Activation::Relu, out));
    refused(sound, "12 biases", &|queue| queue.linear(input, &short, Activation::Relu, out));
    refused(sound, "different", &|queue| queue.linear(input, &short, Activation::Relu, input));
    refused(sound, "12 gains", &|queue| queue.norm(input, Some(&norm), Placement::Branch, out));
    refused(sound, "0 groups", &|queue| queue.convolve(input, &[1], &convolution, Activation::Relu, out));
    refused(sound, "not a state pool", &|queue| queue.keep(input, keys));

    assert!(rig.queue.score(&head, states, &[0], &[9], &mut [0.0]).unwrap_err().to_string().contains("token 9"));
    assert_eq!(rig.queue.reserve(keys, usize::MAX / 2).unwrap_err().kind(), ErrorKind::OutOfMemory);
    rig.queue.run(&sound, None, &attend).unwrap();

    // No rows are no fault, even in a pool with no slots.
    let unused = rig.queue.key_pool(&attention);
    rig.queue.write(input, &[]).unwrap();
    rig.run(0, &|queue| queue.self_attend(input, &attention, unused, mixed));
    rig.run(0, &|queue| queue.linear(input, &convolution.linear, Activation::Relu, out));
    assert!(rig.queue.read(out).unwrap().is_empty());
}
