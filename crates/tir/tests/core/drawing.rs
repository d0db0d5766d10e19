//! Quads, ports and textures, against values worked out from Metal's rules.

use tir::Module;
use tir::graphics::{Address, Comparison, Filter, Shape, StaticSampler};
use tir::interp::{Image, Run};

use crate::module;

/// A fragment function with the varyings `%u` and `%v`, whose output is `%x`.
fn fragment(body: &str) -> Module {
    let mut module = module(&format!(
        r#"interface (stage: Fragment, graphics: (
             inputs: [(role: Varying(link: "uv"), lanes: 2)],
             outputs: [(role: Color(target: Fixed(0), source: Fixed(0)), lanes: 1)],
           ))
           global @out device = buffer 0
           global @texture device = buffer 1
           global @sampler constant = buffer 2
           fn @main() {{
             %uv: <2 x f32> = graphics.input.0
             %u = extract.0 %uv
             %v = extract.1 %uv
             {body}
             graphics.output.0 %x
             return
           }}"#
    ));
    for global in module.globals.values_mut().skip(1) {
        let tir::GlobalKind::Argument(argument) = &mut global.kind else { continue };
        argument.resource = tir::interface::Resource::Handle(tir::graphics::Handle::Sampler);
    }
    module
}

/// One quad, whose varyings start at `(u, v)` and grow by `step` for each pixel.
fn quad(u: f32, v: f32, step: f32) -> Run {
    let at = |x: f32, y: f32| [u + x * step, v + y * step, 0.0, 0.0].map(f32::to_bits);
    Run::quads(1).input(0, &[at(0.0, 0.0), at(1.0, 0.0), at(0.0, 1.0), at(1.0, 1.0)])
}

fn outputs(run: &Run, body: &str) -> Vec<f32> {
    let outcome = run.run(&fragment(body)).unwrap_or_else(|trap| panic!("{trap}"));
    outcome.outputs[&0].values().map(|components| f32::from_bits(components[0])).collect()
}

/// A texture of 2×2 and two levels. Each texel holds its index, and those of level 1 a hundred more.
fn numbered(shape: Shape) -> Image {
    let mut image = Image::new(shape, [2, 2, 1], 1, 2, 1);
    for (level, texels) in image.levels_mut().enumerate() {
        texels.iter_mut().enumerate().for_each(|(index, texel)| *texel = [((100 * level + index) as f32).to_bits(); 4]);
    }
    image
}

const LINEAR: [Filter; 2] = [Filter::Linear; 2];

fn sampler([mag_filter, min_filter]: [Filter; 2], address: Address) -> StaticSampler {
    StaticSampler { mag_filter, min_filter, address: [address; 3], ..StaticSampler::default() }
}

fn first_sample(run: Run, shape: Shape, sampler: StaticSampler, action: &str, operands: &str) -> f32 {
    let body = format!(
        "%texel: <4 x f32> = graphics.texture.{action}.{shape}.float.sampled @texture, i32 0, @sampler, i32 0, {operands}
         %x = extract.0 %texel"
    );
    outputs(&run.texture(1, numbered(shape)).sampler(2, sampler), &body)[0]
}

#[test]
fn a_discarded_fragment_still_helps_and_no_longer_stores() {
    let body = "%left = folt %u, 1.5\nbranch %left, drop, rest\ndrop:\ngraphics.discard\njump rest\nrest:
                %old = atomic.add.element @out, 0, 1\n%square = fmul %u, %u\n%x: f32 = graphics.derivative.x %square";
    let run = quad(1.0, 0.0, 1.0).buffer(0, &[0u32]);
    let outcome = run.run(&fragment(body)).unwrap();
    assert_eq!((outcome.buffer::<u32>(0), outcome.discarded), (vec![2], [0, 2].into()));
    assert_eq!(outputs(&run, body), [3.0; 4]);
}

#[test]
fn filters_and_address_modes() {
    let at = |u, v, sampler| {
        first_sample(quad(u, v, 0.0), Shape::D2, sampler, "sample_level", "%u, %v, f32 0, i32 0, i32 0")
    };
    assert_eq!(at(0.6, 0.4, StaticSampler::default()), 1.0);
    assert_eq!(at(0.375, 0.5, sampler(LINEAR, Address::Edge)), 1.25);
    for (address, expected) in
        [(Address::Edge, 3.0), (Address::Repeat, 2.75), (Address::MirroredRepeat, 2.25), (Address::Border, 0.0)]
    {
        assert_eq!(at(1.625, 0.75, sampler(LINEAR, address)), expected, "{address:?}");
    }
    assert_eq!(at(1.5, 1.5, StaticSampler { pixel_coordinates: true, ..StaticSampler::default() }), 3.0);
}

#[test]
fn the_quad_chooses_the_level() {
    let with = |step, bias: f32, mip_filter| {
        let (sampler, operands) =
            (StaticSampler { mip_filter, ..Default::default() }, format!("%u, %v, f32 {bias}, f32 0, i32 0, i32 0"));
        first_sample(quad(0.0, 0.0, step), Shape::D2, sampler, "sample_bias", &operands)
    };
    assert_eq!([with(0.5, 0.0, Some(Filter::Linear)), with(1.0, 0.0, Some(Filter::Linear))], [0.0, 100.0]);
    assert_eq!([with(1.0, -0.75, Some(Filter::Linear)), with(1.0, -0.75, Some(Filter::Nearest))], [25.0, 0.0]);
    assert_eq!(with(1.0, 0.0, None), 0.0);
}

#[test]
fn a_cube_is_filtered_across_its_edges() {
    let towards = |direction: &str, sampler| {
        first_sample(quad(0.0, 0.0, 0.0), Shape::Cube, sampler, "sample_level", &format!("{direction}, f32 0"))
    };
    assert_eq!(towards("f32 1, f32 0.5, f32 -0.5", StaticSampler::default()), 1.0);
    assert_eq!(towards("f32 0.5, f32 -1, f32 -0.5", StaticSampler::default()), 15.0);
    assert_eq!(towards("f32 1, f32 0.5, f32 1", sampler(LINEAR, Address::Edge)), (0.0 + 17.0) / 2.0);
}

#[test]
fn gathers_and_comparisons() {
    let less = StaticSampler { comparison: Comparison::Less, ..sampler(LINEAR, Address::Edge) };
    assert_eq!(first_sample(quad(0.5, 0.5, 0.0), Shape::D2, less, "gather", "%u, %v, i32 0, i32 0, i32 0"), 2.0);
    let body = "%x: f32 = graphics.texture.compare_level.d2.float.sampled @texture, i32 0, @sampler, i32 0, %u, %v, f32 0, f32 0.5, i32 0, i32 0";
    assert_eq!(outputs(&quad(0.5, 0.5, 0.0).texture(1, numbered(Shape::D2)).sampler(2, less), body)[0], 0.75);
}

#[test]
fn outside_a_texture_reads_give_zero_and_writes_do_nothing() {
    let body = "%i: i32 = cast.to_signed %u\n%j: i32 = cast.to_signed %v
                %texel: <4 x f32> = graphics.texture.read.d2.float.storage @texture, i32 0, %i, %j, i32 0\n%x = extract.0 %texel
                graphics.texture.write.d2.float.storage @texture, i32 0, %i, %j, i32 0, %u, %u, %u, %u";
    let run = quad(1.0, 0.0, 1.0).texture(1, numbered(Shape::D2));
    assert_eq!(outputs(&run, body), [1.0, 0.0, 3.0, 0.0]);
    let after = run.run(&fragment(body)).unwrap().textures.remove(&1).unwrap();
    assert_eq!(
        after.levels().flatten().map(|texel| f32::from_bits(texel[0])).collect::<Vec<_>>(),
        [0.0, 1.0, 2.0, 1.0, 100.0]
    );
}
