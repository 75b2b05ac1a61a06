# The public data sets. A pattern is matched against the end of a file's path, in any letter case, less the picture
# ending; `id` pairs the files of one photograph, and cases with one `group` stay on one side of a random split.
# A split lists identifiers. `efdg` and `gcc` are the papers'; where GCC-UNet's has no validation part, it is ours.

drive:
  title: DRIVE
  site: https://drive.grand-challenge.org
  instructions: >-
    Register at the site, accept its terms (research and education, no redistribution), download datasets.zip, and
    unpack it and the training.zip and test.zip inside it into one folder.
  no_labels: >-
    DRIVE's site is reported to hand out the test photographs without their labels. Use an older copy that has test/1st_manual,
    send the predictions to the site's own evaluation, or score the labelled validation or training part.
  image: 'images/(?P<id>\d\d)_(training|test)'
  label: '1st_manual/(?P<id>\d\d)_manual1'
  second_label: '2nd_manual/(?P<id>\d\d)_manual2'
  fov: 'mask/(?P<id>\d\d)_(training|test)_mask'
  splits:
    efdg: &drive
      training: 21 22 23 24 25 26 27 28 29 30 31 32 33 34 35 36
      validation: 37 38 39 40
      test: 01 02 03 04 05 06 07 08 09 10 11 12 13 14 15 16 17 18 19 20
    gcc: *drive

stare:
  title: STARE
  site: https://cecas.clemson.edu/~ahoover/stare/probing/
  archives:
    - url: https://cecas.clemson.edu/~ahoover/stare/probing/stare-images.tar
      sha256: 5f7b509b6067cad4f1be84933145d783de9ec087b3eaaf4db0103dd0144dd433
    - url: https://cecas.clemson.edu/~ahoover/stare/probing/labels-ah.tar
      sha256: ebf2f1e17ca955f24579d9edd990e2dae79a5c82def69f0985d8e24f826ddd2f
    - url: https://cecas.clemson.edu/~ahoover/stare/probing/labels-vk.tar
      sha256: 47474a701536b0cfdb369fdce012be36141e9f44d80387f0179446b5cb0f5576
  image: '(?P<id>im\d{4})'
  label: '(?P<id>im\d{4})\.ah'
  second_label: '(?P<id>im\d{4})\.vk'
  splits:
    efdg:
      training: im0001 im0002 im0003 im0004 im0005 im0044 im0077 im0081 im0082 im0139
      validation: im0162 im0163 im0235 im0236
      test: im0239 im0240 im0255 im0291 im0319 im0324
    gcc:
      training: im0001 im0002 im0003 im0004 im0005 im0044 im0077 im0081
      validation: im0082 im0139
      test: im0162 im0163 im0235 im0236 im0239 im0240 im0255 im0291 im0319 im0324

chase:
  title: CHASE_DB1
  site: https://researchdata.kingston.ac.uk/96/
  archives:
    - url: https://researchdata.kingston.ac.uk/96/1/CHASEDB1.zip
      sha256: bb750b73633492d700e56d91578ee3cdb7e4dbd08279e7465583e9efd26790b6
  image: 'Image_(?P<id>(?P<group>\d\d)[LR])'
  label: 'Image_(?P<id>\d\d[LR])_1stHO'
  second_label: 'Image_(?P<id>\d\d[LR])_2ndHO'
  splits:
    efdg:
      training: 01l 01r 02l 02r 03l 03r 04l 04r 05l 05r 06l 06r 07l 07r
      validation: 08l 08r 09l 09r 10l 10r
      test: 11l 11r 12l 12r 13l 13r 14l 14r
    gcc:
      training: 01l 01r 02l 02r 03l 03r 04l 04r 05l 05r 06l 06r 07l 07r 08l 08r
      validation: 09l 09r 10l 10r
      test: 11l 11r 12l 12r 13l 13r 14l 14r

hrf:
  title: HRF
  site: https://www5.cs.fau.de/research/data/fundus-images/
  archives:
    - url: https://www5.cs.fau.de/fileadmin/research/datasets/fundus-images/all.zip
      sha256: a914d02cda161b7f33f25d0397c276d50e9a6cbc705e9b364a54f0adafed57e4
  image: 'images/(?P<id>\d\d_(dr|g|h))'
  label: 'manual1/(?P<id>\d\d_(dr|g|h))'
  fov: 'mask/(?P<id>\d\d_(dr|g|h))_mask'

fives:
  title: FIVES
  site: https://doi.org/10.6084/m9.figshare.19688169
  instructions: Download the RAR archive from figshare and unpack it, with unrar or 7-Zip for example.
  image: '(?P<part>train|test)/Original/(?P<id>\d+_[ADGN])'
  label: '(?P<part>train|test)/Ground truth/(?P<id>\d+_[ADGN])'
