//! The intrinsics of ray tracing and of function tables.
//!
//! A name ends in the tags of the intersector, such as `.instancing.triangle_data`. Those for curves, motion, extended
//! limits and nested instances have no counterpart in Vulkan's ray queries, so such a name is not decoded.

use tir::interface::Record;
use tir::{Builder, Fact, Hit, Op, RayOp, Space, Type, Types, Value, Values};

use crate::Support;
use crate::error::{Result, unsupported};
use crate::llvm::Node;

const fn support(pattern: &'static str, meaning: &'static str, confirmed: bool) -> Support {
    Support { pattern, family: "Ray tracing and function tables", meaning, confirmed }
}

#[rustfmt::skip]
pub(crate) const SUPPORT: &[Support] = &[
    support("air.intersect", "traces a ray, and calls intersection functions", true),
    support("air.{allocate,deallocate,reset,next,abort}_intersection_query", "steps through a search", true),
    support("air.commit_{triangle,bounding_box}_intersection_intersection_query", "accepts the candidate", true),
    support("air.{get,is}_{candidate,committed}_*_intersection_query", "a fact about an intersection", true),
    support("air.get_{world_space_ray_origin,world_space_ray_direction,ray_min_distance}_intersection_query", "the ray", true),
    support("air.{get,is}_null_{instance_acceleration_structure,intersection_function_table}", "null, and the test for it", true),
    support("air.{get,is}_null_{primitive_acceleration_structure,visible_function_table}", "likewise", false),
    support("air.get_instance_count_instance_acceleration_structure", "how many instances there are", true),
    support("air.get_{primitive_acceleration_structure,data_pointer}_instance_acceleration_structure", "what an instance shows; the record", false),
    support("air.get_{function_pointer,size}_visible_function_table", "an entry; how many there are", true),
    support("air.get_size_intersection_function_table", "how many entries there are", false),
    support("air.get_buffer_intersection_function_table", "a buffer of the intersection functions", true),
];

/// A decoded declaration.
#[derive(Clone, Copy)]
pub(crate) enum Intrinsic {
    /// One operation on the arguments.
    Plain(RayOp),
    /// All the columns of a transform.
    Transform(Hit, fn(u8) -> Fact),
    Intersect(Tags),
    Reset(Tags),
    Deallocate,
    IsNonOpaque,
    FunctionPointer,
    Identity,
    Null,
    IsNull,
}

#[derive(Clone, Copy)]
pub(crate) struct Tags {
    instancing: bool,
}

/// What follows `candidate_` or `committed_`.
const FACTS: [(&str, Fact); 12] = [
    ("intersection_type", Fact::Kind),
    ("distance", Fact::Distance),
    ("triangle_distance", Fact::Distance),
    ("primitive_id", Fact::PrimitiveId),
    ("geometry_id", Fact::GeometryId),
    ("instance_id", Fact::InstanceId),
    ("user_instance_id", Fact::UserInstanceId),
    ("primitive_data", Fact::PrimitiveData),
    ("triangle_barycentric_coord", Fact::Barycentrics),
    ("triangle_front_facing", Fact::FrontFacing),
    ("ray_origin", Fact::Origin),
    ("ray_direction", Fact::Direction),
];

/// The structure, table or command buffer that an argument is, if it is one. Each is a buffer that holds a record.
pub(crate) fn record(argument: Node) -> Option<Record> {
    argument.iter().find_map(|key| key.str()?.strip_prefix("air.")?.parse().ok())
}

impl Intrinsic {
    pub(crate) fn decode(name: &str) -> Option<Self> {
        let mut parts = name.strip_prefix("air.")?.split('.');
        let stem = parts.next()?;
        if stem == "get_buffer_intersection_function_table" {
            return Some(Self::Plain(RayOp::Buffer));
        }
        let tags = Tags { instancing: parts.clone().any(|tag| tag == "instancing") };
        parts.all(|tag| matches!(tag, "instancing" | "triangle_data" | "world_space_data")).then_some(())?;
        if let Some(action) = stem.strip_suffix("_intersection_query") {
            return Self::of_query(action, tags);
        }
        let is_object = |prefix| stem.strip_prefix(prefix).is_some_and(|object| object.parse::<Record>().is_ok());
        Some(match stem {
            "intersect" => Self::Intersect(tags),
            "get_instance_count_instance_acceleration_structure"
            | "get_size_visible_function_table"
            | "get_size_intersection_function_table" => Self::Plain(RayOp::Count),
            "get_primitive_acceleration_structure_instance_acceleration_structure" => Self::Plain(RayOp::Instance),
            "get_data_pointer_instance_acceleration_structure" => Self::Identity,
            "get_function_pointer_visible_function_table" => Self::FunctionPointer,
            _ if is_object("get_null_") => Self::Null,
            _ if is_object("is_null_") => Self::IsNull,
            _ => return None,
        })
    }

    fn of_query(action: &str, tags: Tags) -> Option<Self> {
        let of_ray = |fact| Self::Plain(RayOp::Get(Hit::Committed, fact));
        Some(match action {
            "allocate" => Self::Plain(RayOp::Allocate),
            "deallocate" => Self::Deallocate,
            "reset" => Self::Reset(tags),
            "next" => Self::Plain(RayOp::Next),
            "abort" => Self::Plain(RayOp::Abort),
            "commit_triangle_intersection" => Self::Plain(RayOp::CommitTriangle),
            "commit_bounding_box_intersection" => Self::Plain(RayOp::CommitBox),
            "get_world_space_ray_origin" => of_ray(Fact::WorldOrigin),
            "get_world_space_ray_direction" => of_ray(Fact::WorldDirection),
            "get_ray_min_distance" => of_ray(Fact::MinDistance),
            "is_candidate_non_opaque_bounding_box" => Self::IsNonOpaque,
            _ => {
                let (hit, name) =
                    action.strip_prefix("get_").or_else(|| action.strip_prefix("is_"))?.split_once('_')?;
                let hit = hit.parse().ok()?;
                match name {
                    "object_to_world_transform" => Self::Transform(hit, Fact::ObjectToWorld),
                    "world_to_object_transform" => Self::Transform(hit, Fact::WorldToObject),
                    _ => Self::Plain(RayOp::Get(hit, FACTS.iter().find(|(known, _)| *known == name)?.1)),
                }
            }
        })
    }

    /// Appends what a call does.
    pub(crate) fn expand(self, b: &mut Builder, types: &Types, args: &[Value], result: Type) -> Result<Option<Value>> {
        let is_pointer = |value| b.ty(value).space().is_some();
        Ok(Some(match (self, args) {
            (Self::Plain(op), _) => {
                let value = apply(b, op, args)?;
                if result.space().is_some() { to_pointer(b, value, result)? } else { value }
            }
            (Self::Transform(hit, column), &[query]) => transform(b, types, query, hit, column, result)?,
            (Self::Intersect(tags), _) => intersect(b, types, tags, args, result)?,
            (Self::Reset(tags), &[query, ref rest @ ..]) => reset(b, query, tags, rest, 0)?,
            (Self::Deallocate, _) => return Ok(None),
            (Self::IsNonOpaque, _) => {
                let opaque = apply(b, RayOp::Get(Hit::Candidate, Fact::Opaque), args)?;
                b.not(opaque)
            }
            (Self::FunctionPointer, _) => {
                let number = apply(b, RayOp::Function, args)?;
                function_pointer(b, number)
            }
            (Self::Identity, &[record]) => to_pointer(b, record, result)?,
            (Self::Null, []) if result.space().is_some() => b.constant(result, 0),
            (Self::IsNull, &[record]) if is_pointer(record) => b.compare_with(tir::Compare::Eq, record, 0),
            _ => return Err(unknown_signature()),
        }))
    }
}

fn unknown_signature() -> Box<crate::Error> {
    unsupported("a ray-tracing intrinsic with an unknown signature")
}

/// Appends an operation, if its operands fit it.
pub(crate) fn apply(b: &mut Builder, op: RayOp, args: &[Value]) -> Result<Value> {
    let (operands, result) = op.signature();
    let fits = args.iter().map(|&arg| b.ty(arg)).eq(operands.iter().copied());
    fits.then(|| b.verbatim(Op::Ray(op), result, args)).ok_or_else(unknown_signature)
}

/// A pointer, in the space that the declaration gives it.
pub(crate) fn to_pointer(b: &mut Builder, pointer: Value, ty: Type) -> Result<Value> {
    b.ty(pointer).space().and(ty.space()).map(|_| b.bitcast(pointer, ty)).ok_or_else(unknown_signature)
}

/// A function pointer is the function's number.
fn function_pointer(b: &mut Builder, number: Value) -> Value {
    let long = b.resize(number, Type::I64);
    b.bitcast(long, Type::ptr(Space::Thread))
}

/// Four columns, in any number of structs of one member.
pub(crate) fn transform(
    b: &mut Builder,
    types: &Types,
    query: Value,
    hit: Hit,
    column: fn(u8) -> Fact,
    ty: Type,
) -> Result<Value> {
    let inner = |&ty: &Type| types.member(ty, 0).filter(|_| types.member_count(ty) == 1).map(|member| member.ty);
    let levels: Vec<_> = std::iter::successors(Some(ty), inner).collect();
    let columns = (0..4).map(|index| apply(b, RayOp::Get(hit, column(index)), &[query])).collect::<Result<Values>>()?;
    let members = levels
        .into_iter()
        .rev()
        .try_fold(columns, |members, ty| compose(b, types, ty, &members).map(|whole| Values::from_slice(&[whole])))?;
    Ok(members[0])
}

fn compose(b: &mut Builder, types: &Types, ty: Type, members: &[Value]) -> Result<Value> {
    let declared = (0..types.member_count(ty)).filter_map(|index| types.member(ty, index)).map(|member| member.ty);
    let fits = declared.eq(members.iter().map(|&member| b.ty(member)));
    fits.then(|| b.op(Op::Compose, ty, members)).ok_or_else(unknown_signature)
}

/// `args` are the ray, the structure, a mask if there are instances, `skipped` others, and the choices. Of those, the
/// ones that follow the first six speak of curves or are hints, but for the last.
fn reset(b: &mut Builder, query: Value, tags: Tags, args: &[Value], skipped: usize) -> Result<Value> {
    let (ray, rest) = args.split_at_checked(5 + usize::from(tags.instancing)).ok_or_else(unknown_signature)?;
    let choices = rest.get(skipped..skipped + 6).ok_or_else(unknown_signature)?;
    let every_instance = (!tags.instancing).then(|| b.i32(u32::MAX));
    let operands = [&[query], ray, every_instance.as_slice(), choices, &args[args.len() - 1..]].concat();
    apply(b, RayOp::Reset, &operands)
}

/// The table, the payload and its size come before the choices.
fn intersect(b: &mut Builder, types: &Types, tags: Tags, args: &[Value], result: Type) -> Result<Value> {
    use Fact::*;
    let query = apply(b, RayOp::Allocate, &[])?;
    reset(b, query, tags, args, 3)?;
    let table = 5 + usize::from(tags.instancing);
    apply(b, RayOp::Finish, &[query, args[table], args[table + 1]])?;

    // The tags and the version of AIR decide which of these the result has, and their types tell.
    let fields = [Kind, Distance, PrimitiveId, GeometryId, PrimitiveData, InstanceId, UserInstanceId, Barycentrics];
    let mut facts =
        fields.into_iter().chain([FrontFacing]).chain((0..4).map(WorldToObject)).chain((0..4).map(ObjectToWorld));
    let members = (0..types.member_count(result)).map(|index| {
        let ty = types.member(result, index).map(|member| member.ty);
        let fact = facts.find(|fact| Some(fact.ty()) == ty).ok_or_else(unknown_signature)?;
        apply(b, RayOp::Get(Hit::Committed, fact), &[query])
    });
    let members = members.collect::<Result<Values>>()?;
    if members.is_empty() { Err(unknown_signature()) } else { compose(b, types, result, &members) }
}
