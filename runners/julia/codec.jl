# Values to and from payloads: JSON, with marks on what JSON cannot hold.

const SAFE_INTEGER = 2^53 - 1
const MAX_FRAME_BYTES = 64 << 20
# Only nesting this deep is searched for a cycle.
const MAX_DEPTH = 1000
const MIN_PACKED_ITEMS = 200
const PACKED_WIDTH = 11
const DATES = Base.PkgId(Base.UUID("ade2ca70-3891-5945-98fb-dc099432e06a"), "Dates")
const BASE64 = Base.PkgId(Base.UUID("2a0f44e3-6c83-55bd-87e4-b1978d98bd5f"), "Base64")

"Calls a function of a standard library that is loaded on first need."
function call_library(library::Base.PkgId, name::Symbol, @nospecialize(arguments...))
    loaded = Base.root_module_exists(library) ? Base.root_module(library) : Base.require(library)
    return invokelatest(invokelatest(getglobal, loaded, name), arguments...)
end

base64(bytes::Vector{UInt8}) = call_library(BASE64, :base64encode, bytes)::String

"`sent` holds the items that came ahead of the payload."
function decode(payload::Object, sent::Vector{Any}=Any[])
    root = Any[get(payload, "data", nothing)]
    for (kind, path) in get(payload, "marks", Any[])::Vector{Any}
        holder, key = root, 1
        for step in path::Vector{Any}
            holder, key = holder[key], step isa Int ? step + 1 : step
        end
        stand_in = holder[key]
        holder[key] = kind == "sent" ? sent[stand_in[1]::Int+1:stand_in[2]::Int] :
                      invokelatest(revive, kind::String, stand_in)
    end
    return root[1]
end

"A table stands as a list: its keys, then its columns."
function revive(::String, table::Vector{Any})
    keys = table[1]::Vector{Any}
    rows = Any[Object() for _ in table[2]::Vector{Any}]
    for (index, key) in enumerate(keys), (row, value) in zip(rows, table[index+1]::Vector{Any})
        (row::Object)[key::String] = value
    end
    return rows
end

function revive(kind::String, text::String)
    if kind == "doubles"
        doubles = reinterpret(Float64, revive("bytes", text)::Vector{UInt8})
        return Any[isinteger(number) ? Int(number) : number for number in doubles]
    end
    kind == "strings" && return Any[String(item) for item in eachsplit(text, '\x7f')]
    kind == "bytes" && return call_library(BASE64, :base64decode, text)
    kind == "float" && return parse(Float64, text)
    kind == "date" && return call_library(DATES, :DateTime, String(chop(text)))
    return @something tryparse(Int64, text) parse(BigInt, text)
end

struct Encoder
    out::IOBuffer
    path::Vector{Any}
    parents::Vector{Any}
    marks::Vector{Any}
    packs::Bool
end

function encode(@nospecialize(value), packs::Bool=true)
    encoder = Encoder(IOBuffer(), Any[], Any[], Any[], packs)
    write_value(encoder, value)
    marks = isempty(encoder.marks) ? nothing : encoder.marks
    return Fields(["data" => RawJson(String(take!(encoder.out))), "marks" => marks])
end

function write_value(encoder::Encoder, @nospecialize(value))
    out = encoder.out
    position(out) > MAX_FRAME_BYTES && throw(too_large())
    if value isa String
        isvalid(value) || refuse(encoder, "is not valid UTF-8", "Send its bytes with Vector{UInt8}(text)")
        write_string(out, value)
    elseif value isa Int
        write_integer(encoder, value)
    elseif value isa Float64
        write_float(encoder, value)
    elseif value isa Bool
        write_json(out, value)
    elseif value === nothing
        write(out, "null")
    elseif value isa Union{Vector{Any},Object}
        write_container(encoder, value)
    else
        invokelatest(write_other, encoder, value)
    end
    return nothing
end

function write_other(encoder::Encoder, @nospecialize(value))
    value isa Union{AbstractString,Symbol,AbstractChar} && return write_value(encoder, String(string(value)))
    value isa Integer && return write_integer(encoder, value)
    value isa Union{Float16,Float32} && return write_float(encoder, Float64(value))
    value isa AbstractVector{UInt8} && return write_mark(encoder, "bytes", base64(Vector{UInt8}(value)))
    value isa Union{AbstractVector,Tuple,AbstractDict,NamedTuple} && return write_container(encoder, value)
    if nameof(typeof(value)) === :DateTime && Base.PkgId(parentmodule(typeof(value))) == DATES
        return write_mark(encoder, "date", call_library(DATES, :format, value, "yyyy-mm-ddTHH:MM:SS.sss") * "Z")
    end
    return refuse(encoder, "is of type $(type_name(value))", advice(value))
end

function advice(@nospecialize(value))
    value isa AbstractMatrix && return "Convert it with collect(eachrow(x))"
    value isa Union{AbstractSet,Base.Generator} && return "Convert it with collect"
    value isa Real && return "Convert it with Float64 or string"
    value === missing && return "Convert it with coalesce(x, nothing)"
    return "Convert it to a Dict, Vector, String or number"
end

function write_integer(encoder::Encoder, value::Integer)
    digits = string(value)
    -SAFE_INTEGER <= value <= SAFE_INTEGER ? write(encoder.out, digits) : write_mark(encoder, "bigint", digits)
    return nothing
end

function write_float(encoder::Encoder, value::Float64)
    if abs(value) <= SAFE_INTEGER && value !== -0.0
        write(encoder.out, string(value))
    else
        write_mark(encoder, "float", value === -0.0 ? "-0" : replace(string(value), "Inf" => "Infinity"))
    end
    return nothing
end

function write_mark(encoder::Encoder, kind::String, text::String)
    push!(encoder.marks, Any[kind, copy(encoder.path)])
    return write_string(encoder.out, text)
end

"A sample tells whether the list takes less room packed than written out."
function is_worth_packing(items::Union{Vector{Float64},Vector{Any}})
    sample = items[1:length(items)÷16:end]
    return sum(item -> item isa Float64 ? sizeof(string(item)) : 0, sample) >= PACKED_WIDTH * length(sample) &&
           all(item -> item isa Float64 || item isa Int && -SAFE_INTEGER <= item <= SAFE_INTEGER, items)
end

pack_doubles(items::Vector) = base64(Vector{UInt8}(reinterpret(UInt8, Vector{Float64}(items))))

function write_container(encoder::Encoder, @nospecialize(container))
    is_long = container isa Union{Vector{Float64},Vector{Any}} && length(container) >= MIN_PACKED_ITEMS
    if encoder.packs && is_long && invokelatest(is_worth_packing, container)::Bool
        return write_mark(encoder, "doubles", invokelatest(pack_doubles, container)::String)
    end
    length(push!(encoder.parents, container)) > MAX_DEPTH && refuse_depth(encoder)
    has_keys = container isa Union{AbstractDict,NamedTuple}
    has_keys ? write_object(encoder, entries(container)) : write_array(encoder, container)
    pop!(encoder.parents)
    return nothing
end

# Plain lists keep the writers from being compiled again for each type of container.
entries(object::Object) = Pair{Any,Any}[Pair{Any,Any}(key, item) for (key, item) in object]
function entries(@nospecialize(container))
    list = Pair{Any,Any}[]
    for key in keys(container)
        push!(list, Pair{Any,Any}(key, container[key]))
    end
    return list
end

function write_array(encoder::Encoder, items)
    push!(encoder.path, -1)
    write_items(encoder.out, '[', items, ']') do item
        encoder.path[end] = encoder.path[end]::Int + 1
        write_value(encoder, item)
    end
    return pop!(encoder.path)
end

function write_object(encoder::Encoder, list::Vector{Pair{Any,Any}})
    names = String[key_name(encoder, entry.first) for entry in list]
    if !all(entry -> entry.first isa String, list) && !allunique(names)
        refuse(encoder, "has the same key as a String and as a Symbol", "Keep one of the two")
    end
    write_items(encoder.out, '{', eachindex(list), '}') do index
        push!(encoder.path, names[index])
        write_value(encoder, names[index])
        write(encoder.out, UInt8(':'))
        write_value(encoder, list[index].second)
        pop!(encoder.path)
    end
end

function key_name(encoder::Encoder, @nospecialize(key))::String
    key isa Union{AbstractString,Symbol} && return String(key)
    return refuse(encoder, "has a key of type $(type_name(key))", "Convert the keys with string")
end

function refuse_depth(encoder::Encoder)
    parents = encoder.parents
    repeat = findfirst(index -> any(earlier -> parents[earlier] === parents[index], 1:index-1), eachindex(parents))
    resize!(encoder.path, something(repeat, 4) - 1)
    repeat === nothing || refuse(encoder, "refers back to a value that holds it", "Remove the cycle")
    return refuse(encoder, "is nested more than $MAX_DEPTH levels deep", "Flatten it")
end

function refuse(encoder::Encoder, problem::String, advice::String)
    path = join(String[step isa Int ? "[$(step + 1)]" : "[$(repr(step::String))]" for step in encoder.path])
    throw(ArgumentError("value$path $problem, so it cannot be sent to the host. $advice."))
end

too_large() = ArgumentError("This value takes more than 64 MiB as JSON, which is the limit. " *
                            "Send it in parts, or write it to a file and pass the path.")
