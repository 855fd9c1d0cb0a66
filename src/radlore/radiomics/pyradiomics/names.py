"""PyRadiomics' feature classes, and what each of their features is called here."""


def _pairs(text: str) -> dict[str, str]:
    return dict(pair.split("=") for pair in text.split())


CLASSES = {
    "firstorder": _pairs(
        """10Percentile=p10 90Percentile=p90 Energy=energy Entropy=entropy InterquartileRange=iqr Kurtosis=kurt
        Maximum=max MeanAbsoluteDeviation=mad Mean=mean Median=median Minimum=min Range=range
        RobustMeanAbsoluteDeviation=rmad RootMeanSquared=rms Skewness=skew TotalEnergy=total_energy
        Uniformity=uniformity Variance=var"""
    ),
    "glcm": _pairs(
        """Autocorrelation=auto_corr ClusterProminence=clust_prom ClusterShade=clust_shade ClusterTendency=clust_tend
        Contrast=contrast Correlation=corr DifferenceAverage=diff_avg DifferenceEntropy=diff_entr
        DifferenceVariance=diff_var Id=inv_diff Idm=inv_diff_mom Idmn=inv_diff_mom_norm Idn=inv_diff_norm
        Imc1=info_corr1 Imc2=info_corr2 InverseVariance=inv_var JointAverage=joint_avg JointEnergy=energy
        JointEntropy=joint_entr MCC=max_corr MaximumProbability=joint_max SumAverage=sum_avg SumEntropy=sum_entr
        SumSquares=joint_var"""
    ),
    "gldm": _pairs(
        """DependenceEntropy=dc_entr DependenceNonUniformity=dcnu DependenceNonUniformityNormalized=dcnu_norm
        DependenceVariance=dc_var GrayLevelNonUniformity=glnu GrayLevelVariance=gl_var HighGrayLevelEmphasis=hgce
        LargeDependenceEmphasis=hde LargeDependenceHighGrayLevelEmphasis=hdhge
        LargeDependenceLowGrayLevelEmphasis=hdlge LowGrayLevelEmphasis=lgce SmallDependenceEmphasis=lde
        SmallDependenceHighGrayLevelEmphasis=ldhge SmallDependenceLowGrayLevelEmphasis=ldlge"""
    ),
    "glrlm": _pairs(
        """GrayLevelNonUniformity=glnu GrayLevelNonUniformityNormalized=glnu_norm GrayLevelVariance=gl_var
        HighGrayLevelRunEmphasis=hgre LongRunEmphasis=lre LongRunHighGrayLevelEmphasis=lrhge
        LongRunLowGrayLevelEmphasis=lrlge LowGrayLevelRunEmphasis=lgre RunEntropy=rl_entr RunLengthNonUniformity=rlnu
        RunLengthNonUniformityNormalized=rlnu_norm RunPercentage=r_perc RunVariance=rl_var ShortRunEmphasis=sre
        ShortRunHighGrayLevelEmphasis=srhge ShortRunLowGrayLevelEmphasis=srlge"""
    ),
    "glszm": _pairs(
        """GrayLevelNonUniformity=glnu GrayLevelNonUniformityNormalized=glnu_norm GrayLevelVariance=gl_var
        HighGrayLevelZoneEmphasis=hgze LargeAreaEmphasis=lze LargeAreaHighGrayLevelEmphasis=lzhge
        LargeAreaLowGrayLevelEmphasis=lzlge LowGrayLevelZoneEmphasis=lgze SizeZoneNonUniformity=zsnu
        SizeZoneNonUniformityNormalized=zsnu_norm SmallAreaEmphasis=sze SmallAreaHighGrayLevelEmphasis=szhge
        SmallAreaLowGrayLevelEmphasis=szlge ZoneEntropy=zs_entr ZonePercentage=z_perc ZoneVariance=zs_var"""
    ),
    "ngtdm": _pairs(
        "Busyness=busyness Coarseness=coarseness Complexity=complexity Contrast=contrast Strength=strength"
    ),
    "shape": _pairs(
        """Elongation=pca_elongation Flatness=pca_flatness LeastAxisLength=pca_least_axis MajorAxisLength=pca_maj_axis
        Maximum2DDiameterColumn=diam_across_y Maximum2DDiameterRow=diam_across_x Maximum2DDiameterSlice=diam_across_z
        Maximum3DDiameter=diam MeshVolume=volume MinorAxisLength=pca_min_axis Sphericity=sphericity
        SurfaceArea=area_mesh SurfaceVolumeRatio=av VoxelVolume=vol_approx"""
    ),
    "shape2D": _pairs(
        """Elongation=elongation MajorAxisLength=major MaximumDiameter=diameter MeshSurface=area MinorAxisLength=minor
        Perimeter=perimeter PerimeterSurfaceRatio=perimeter_per_area PixelSurface=pixel_area Sphericity=circularity"""
    ),
}

# Given only when a parameter file names them.
DEPRECATED = {
    "firstorder": _pairs("StandardDeviation=sd"),
    "glcm": _pairs("Dissimilarity=dissimilarity Homogeneity1=inv_diff Homogeneity2=inv_diff_mom SumVariance=sum_var"),
    "gldm": _pairs("GrayLevelNonUniformityNormalized=glnu_norm DependencePercentage=dc_perc"),
    "shape": _pairs("Compactness1=comp_1 Compactness2=comp_2 SphericalDisproportion=sph_dispr"),
    "shape2D": _pairs("SphericalDisproportion=disproportion"),
}


def tags(feature_class: str) -> dict[str, str]:
    return CLASSES[feature_class] | DEPRECATED.get(feature_class, {})
