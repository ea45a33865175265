"""SAM 3's real classes, small and with random weights, saved in the layout of `facebook/sam3`."""

import string

import torch
from transformers import CLIPTokenizer, Sam3VideoConfig, Sam3VideoModel

SIDE = 112  # pixels
WIDTH = 32


def tokenizer():
    """One token to a letter."""
    words = [letter + end for letter in string.ascii_lowercase for end in ("", "</w>")]
    return CLIPTokenizer({word: row for row, word in enumerate([*words, "<|startoftext|>", "<|endoftext|>"])}, [])


def save(folder):
    small = {"hidden_size": WIDTH, "num_attention_heads": 2}
    block = small | {"intermediate_size": WIDTH}
    backbone = block | {"num_hidden_layers": 2, "global_attn_indexes": [1], "window_size": 4}
    vision = {
        "backbone_config": {
            **backbone,
            "model_type": "sam3_vit_model",
            "image_size": SIDE,
            "pretrain_image_size": SIDE // 2,
        },
        "fpn_hidden_size": WIDTH,
        "backbone_feature_sizes": [[32, 32], [16, 16], [8, 8]],
    }
    detector = {
        "vision_config": vision,
        "text_config": block | {"num_hidden_layers": 1, "max_position_embeddings": 32, "vocab_size": 64},
        "geometry_encoder_config": block | {"num_layers": 1},
        "detr_encoder_config": block | {"num_layers": 1},
        "detr_decoder_config": block | {"num_layers": 1, "num_queries": 12},
        "mask_decoder_config": small,
    }
    tracker = {
        "vision_config": vision,
        "prompt_encoder_config": {"hidden_size": WIDTH, "image_size": SIDE},
        "mask_decoder_config": small | {"mlp_dim": WIDTH, "iou_head_hidden_dim": WIDTH},
        "memory_attention_num_layers": 1,
        "image_size": SIDE,
    }
    torch.manual_seed(0)
    model = Sam3VideoModel(Sam3VideoConfig(detector_config=detector, tracker_config=tracker))
    for name, weights in model.named_parameters():  # as initialised, its answers hardly depend on the prompt
        if weights.dim() > 1 and "norm" not in name:
            torch.nn.init.normal_(weights, std=weights[0].numel() ** -0.5)
    model.save_pretrained(folder, save_original_format=False)
    tokenizer().save_pretrained(folder)
