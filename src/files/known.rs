//! The types that a file may be taken for.

use crate::proto::{self, MESSAGES};
use crate::schema::MessageType;
use crate::tree::Described;

pub type Type = &'static MessageType;

/// The types that people save as files.
pub fn saved_types() -> [Type; 42] {
    use proto::*;
    [
        SavedModel::descriptor(),
        MetaGraphDef::descriptor(),
        GraphDef::descriptor(),
        CostGraphDef::descriptor(),
        RunMetadata::descriptor(),
        StepStats::descriptor(),
        OpPerformanceList::descriptor(),
        ProfilerXSpace::descriptor(),
        XlaHloProto::descriptor(),
        XlaHloModuleProto::descriptor(),
        XlaHloSnapshot::descriptor(),
        ConfigProto::descriptor(),
        RewriterConfig::descriptor(),
        RunOptions::descriptor(),
        ClusterDef::descriptor(),
        ServerDef::descriptor(),
        DeviceAttributes::descriptor(),
        StructuredValue::descriptor(),
        RemoteFusedGraphExecuteInfo::descriptor(),
        CondContextDef::descriptor(),
        WhileContextDef::descriptor(),
        FingerprintDef::descriptor(),
        GraphDebugInfo::descriptor(),
        FunctionDef::descriptor(),
        FunctionDefLibrary::descriptor(),
        OpList::descriptor(),
        SaverDef::descriptor(),
        SignatureDef::descriptor(),
        TrackableObjectGraph::descriptor(),
        CheckpointState::descriptor(),
        ThirdPartyTensorflowPythonKerasProtobufSavedMetadata::descriptor(),
        TensorProto::descriptor(),
        Example::descriptor(),
        SequenceExample::descriptor(),
        Event::descriptor(),
        Summary::descriptor(),
        ServingExampleListWithContext::descriptor(),
        ServingModelServerConfig::descriptor(),
        ServingPredictionLog::descriptor(),
        ServingPredictRequest::descriptor(),
        ServingPredictResponse::descriptor(),
        ServingGetModelMetadataResponse::descriptor(),
    ]
}

/// The saved types that are not among `types`.
pub fn others(types: &[Type]) -> Vec<Type> {
    saved_types()
        .into_iter()
        .filter(|ty| !types.contains(ty))
        .collect()
}

/// Every type that could be written by itself.
pub fn every_type() -> impl Iterator<Item = Type> {
    MESSAGES.iter().copied().filter(|ty| !ty.is_map_entry)
}

/// Whether a tie with `rival` is no reason to doubt `saved`. Their usual files are the same byte
/// for byte, and hardly anybody has the rival as a file.
pub fn wins_tie(saved: Type, rival: Type) -> bool {
    use proto::*;
    let pairs = [
        (Summary::descriptor(), ServingClassifications::descriptor()),
        (
            XlaHloProto::descriptor(),
            XlaHloUnoptimizedSnapshot::descriptor(),
        ),
        (
            ServingPredictRequest::descriptor(),
            ServingSessionRunRequest::descriptor(),
        ),
    ];
    pairs.contains(&(saved, rival))
}
