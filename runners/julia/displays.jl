# `display`, through Julia's own display stack, and the text of a cell's value.

const MAX_VALUE_BYTES = 8 << 20
const IMAGE_SIGNATURES = ("image/png" => "\x89PNG", "image/jpeg" => "\xff\xd8\xff", "image/gif" => "GIF8",
                          "image/webp" => "RIFF")
const MIME_TYPE = r"^(text|image|application|audio|video)/[\w.+-]+$"

struct CellDisplay <: AbstractDisplay end

function value_text(@nospecialize(value))
    try
        return printed(MAX_VALUE_BYTES, show, MIME"text/plain"(), value)
    catch error
        error isa InterruptException && rethrow()
        return "$(type_name(value)) (showing it threw $(type_name(error)))"
    end
end

function image_type(bytes::Vector{UInt8})
    start = String(first(bytes, 12))
    index = findfirst(((_, signature),) -> first(bytes, sizeof(signature)) == codeunits(signature), IMAGE_SIGNATURES)
    index === nothing && return nothing
    type = IMAGE_SIGNATURES[index].first
    return type != "image/webp" || endswith(start, "WEBP") ? type : nothing
end

function first_showable(@nospecialize(value), types::Vector{String})
    value isa Union{Number,AbstractString} && return nothing
    index = findfirst(type -> showable(MIME(type), value)::Bool, types)
    return index === nothing ? nothing : types[index]
end

showable_image(@nospecialize(value)) = first_showable(value, ["image/png", "image/jpeg"])

function send_display(type::String, data::String)
    post("display", Fields(["mimeType" => type, "data" => data]))
    return sync()
end

"Displays `data` as `type`. Text and bytes are taken as they are; anything else is rendered."
function display_as(type::String, @nospecialize(data))
    is_image = any(signature -> signature.first == type, IMAGE_SIGNATURES)
    if data isa AbstractString
        bytes = Vector{UInt8}(String(data))
        return send_display(type, is_image && image_type(bytes) !== nothing ? base64(bytes) : String(data))
    elseif data isa AbstractVector{UInt8}
        return send_display(type, is_image ? base64(Vector{UInt8}(data)) : String(Vector{UInt8}(data)))
    elseif type == "text/plain"
        return send_display(type, value_text(data))
    elseif endswith(type, "json") && !showable(MIME(type), data)
        return send_display(type, (encode(data, false)[1].second::RawJson).text)
    end
    return display_as(type, repr(MIME(type), data))
end

"The value as JSON, unless JSON would change it."
function exact_json(@nospecialize(value))
    try
        data, marks = encode(value, false)
        return marks.second === nothing ? (data.second::RawJson).text : nothing
    catch error
        error isa ArgumentError ? nothing : rethrow()
    end
end

function bundle_field(@nospecialize(value), name::String)
    for key in keys(value)
        key isa Union{String,Symbol} && String(key) == name && return value[key]
    end
end

function own_type(@nospecialize(value))
    value isa AbstractString && return something(image_type(Vector{UInt8}(first(value, 12))), "text/plain")
    value isa Vector{UInt8} && return image_type(value)
    return first_showable(value, ["image/png", "image/jpeg", "text/markdown"])
end

function Base.display(::CellDisplay, @nospecialize(value))
    type = own_type(value)
    type === nothing || return display_as(type, value)
    if value isa Union{AbstractDict,NamedTuple}
        type, data = bundle_field(value, "mimeType"), bundle_field(value, "data")
        # The image block that an MCP tool returns has more fields.
        is_bundle = length(value) == 2 || isequal(bundle_field(value, "type"), "image")
        is_bundle && type isa AbstractString && data !== nothing && return display_as(String(type), data)
        json = exact_json(value)
        json === nothing || return send_display("application/json", json)
    end
    return send_display("text/plain", value_text(value))
end

Base.display(::CellDisplay, type::MIME, @nospecialize(value)) = display_as(string(type), value)
Base.displayable(::CellDisplay, ::MIME) = true

# `display(data, mimeType)`, as in the other languages, beside Julia's `display(mimeType, data)`.
Base.display(data::Union{Vector,AbstractDict,NamedTuple}, type::String) = display_as(type, data)
function Base.display(first::String, second::String)
    return occursin(MIME_TYPE, first) ? display_as(first, second) : display_as(second, first)
end
