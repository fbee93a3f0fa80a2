# A general face detector, from the extra `mtcnn`; the segmenter then tells how each mask is worn.
_target_: unmask.faces.mtcnn.MTCNN
threshold: 0.7
smallest_face: ${oc.select:smallest_face,20}  # pixels; smaller is slower
